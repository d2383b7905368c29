"""Set a model's target precision, metric or off-topic threshold, and publish it anew."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from bgru_caru.cli import options as cli
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.cli.terminal import WORSE, format_table, say, show
from bgru_caru.data.store import collect
from bgru_caru.data.tables.texts import open_texts
from bgru_caru.errors import require_tensorflow
from bgru_caru.evaluation.gate import HeldBack
from bgru_caru.evaluation.records import record_folder
from bgru_caru.export.upgrading import is_current
from bgru_caru.reports.verdicts import percent
from bgru_caru.runtime.defaults import METRICS
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.settings import given
from bgru_caru.runtime.versions import read_manifest

_SETTINGS = ("target_precision", "metric", "off_topic_share")


def define_flags(options: flags.FlagValues) -> None:
    cli.define_model_dir(options)
    about = (
        "Abstain below the confidence at which this share of the answers is right; 0 never does."
    )
    flags.DEFINE_float("target_precision", None, about, flag_values=options)
    flags.DEFINE_enum("metric", None, list(METRICS), "What to choose the labels for.", options)
    about = "Call this share of texts like the training ones off topic; 0 calls none that."
    flags.DEFINE_float("off_topic_share", None, about, flag_values=options)
    cli.define_strings(
        options,
        off_topic_file="A file of texts that fit no label, to choose the off-topic threshold by.",
        export_dir="Where the new version goes. Default: the folder that the model is in.",
        run_dir="The folder of the model's run, if that has moved.",
    )
    cli.define_reading(options, labels=False)
    about = "Publish even a model that falls short of the folder's newest version."
    flags.DEFINE_bool("force", False, about, options)


def run(options: flags.FlagValues) -> int:
    changes = given({name: options[name].value for name in _SETTINGS})
    if not changes and not options.off_topic_file:
        raise flags.Error(
            "Give --target_precision, --metric, --off_topic_share or --off_topic_file"
        )
    require_tensorflow("tune")
    old = cli.chosen_version(options)
    export_dir, manifest = cli.export_folder(options, old), read_manifest(old)
    texts = _off_topic_texts(options, manifest) if options.off_topic_file else None
    from bgru_caru.classifier import load

    run_dir = record_folder(manifest, old, cli.path_flag(options, "run_dir"))
    if not is_current(old):
        start_tensorflow()
    classifier = load(old, run_dir).set_params(run_dir=run_dir)
    caught = [classifier.off_topic(texts).mean()] if texts else []
    classifier.tune(off_topic=texts, **changes)
    caught += [classifier.off_topic(texts).mean()] if texts else []
    say("Exporting, and testing the export.")
    start_tensorflow()
    try:
        new, reason = classifier.export(export_dir, options.force), None
    except HeldBack as held:
        assert held.version is not None
        new, reason = held.version, held.reason

    before, after = map(
        _figures, (manifest, classifier.manifest), caught or [None, None], strict=True
    )
    if options.json:
        result = {"model_dir": str(new), "published": reason is None, "tuned_from": str(old)}
        print(json.dumps(result | after | {"before": before}))
    else:
        _show(before, after, classifier.manifest.own_scores["examples"])
        show(*[f"\nPublished {old} with these decisions as {new}"] * (reason is None))
    if reason is None:
        return 0
    say(f"Not published, because {reason}. The model is in {new}. To publish it, add --force.")
    return WORSE


def _off_topic_texts(options: flags.FlagValues, manifest: Manifest) -> Sequence[str]:
    path = Path(options.off_topic_file).expanduser()
    texts = open_texts(path, cli.read_options(options), manifest.text_columns)
    say(texts)
    return collect(text for batch in texts.batches() for text in batch.texts)


def _figures(manifest: Manifest, caught: float | None) -> dict[str, Any]:
    scores = manifest.own_scores
    return {
        **{name: scores[name] for name in ("metric", *METRICS)},
        **scores.get("abstention", {"answered": 1.0, "precision": None}),
        "off_topic_share": scores["off_topic_share"],
        "caught": None if caught is None else float(caught),
    }


def _show(before: dict[str, Any], after: dict[str, Any], rows: int) -> None:
    names = METRICS | {
        "answered": "answered",
        "precision": "right, of those answered",
        "off_topic_share": "called off topic",
        "caught": "caught, of the off-topic file",
    }
    table = [
        [title, percent(before[name]), percent(after[name])]
        for name, title in names.items()
        if (before[name], after[name]) != (None, None)
    ]
    show(format_table([[f"on {rows:,} held-out rows", "before", "after"], *table]))
    if after["caught"] is not None:
        show("\nThat file chose the threshold, so somewhat fewer new texts will be caught.")
