"""Score an exported model on rows that it hasn't seen."""

import json
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from bgru_caru.cli import options as cli
from bgru_caru.cli.score_tables import format_scores
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.cli.terminal import say, show
from bgru_caru.datasets import is_named
from bgru_caru.jobs.held_out import HeldOut, held_out_rows
from bgru_caru.metrics.scores import Scores


def define_flags(options: flags.FlagValues) -> None:
    cli.define_model_dir(options)
    cli.define_strings(
        options, model="The network, to find an export by, as does a named --dataset."
    )
    define_test_rows(options)


def define_test_rows(options: flags.FlagValues) -> None:
    cli.define_strings(
        options,
        dataset="A file, a folder or a named data set. Default: the model's own test rows.",
        test_file="The same as --dataset, over which it wins.",
        run_dir="The folder of the model's run, if that has moved.",
    )
    cli.define_reading(options)
    cli.define_history(options)


def score_versions(
    options: flags.FlagValues, versions: Sequence[Path]
) -> tuple[HeldOut, list[Scores]]:
    rows = held_out_rows(
        versions,
        options.test_file or options.dataset,
        cli.read_options(options),
        run_dir=cli.path_flag(options, "run_dir"),
        assume_unseen=options.assume_unseen,
        data_dir=options.data_dir,
    )
    say(*rows.notes, f"Scoring {' and '.join(map(str, versions))} on {rows.name}.")
    start_tensorflow()
    from bgru_caru.export.saved_model import read_export

    return rows, [read_export(version).score(rows.examples) for version in versions]


def run(options: flags.FlagValues) -> None:
    named = options.dataset if is_named(options.dataset or "") else None
    version = cli.chosen_version(options, options.model, named)
    rows, [scores] = score_versions(options, [version])
    if options.json:
        more = {"model_dir": str(version), "left_out_as_seen": rows.seen}
        print(json.dumps(scores.to_json() | more))
    else:
        show(format_scores(scores))
