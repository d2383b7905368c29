"""Score an exported model on its data set's test rows."""

import json
import sys
from pathlib import Path

from absl import flags

from bgru_caru.cli.report import format_scores
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.export.versions import find_version
from bgru_caru.runs import held_out_rows, latest_export


def define_flags(options: flags.FlagValues) -> None:
    for name, about in [
        (
            "model_dir",
            "An export folder, for its newest version, or one version. Default: the latest export "
            "in saved_models/ that fits --model and --dataset.",
        ),
        ("model", "The network, to find an export by."),
        ("dataset", "The data set to score on. Default: the one that the model was trained on."),
    ]:
        flags.DEFINE_string(name, None, about, options)


def run(options: flags.FlagValues) -> None:
    if options.model_dir:
        version = find_version(Path(options.model_dir).expanduser())
    else:
        version = latest_export(options.model, options.dataset)
    start_tensorflow()
    from bgru_caru.classifier import load

    classifier = load(version)
    dataset, test = held_out_rows(classifier.metadata_, options.dataset, options.data_dir)
    print(f"Scoring {version} on {dataset}.", file=sys.stderr)
    scores = classifier.evaluate(test.texts, test.labels)
    result = {**scores.to_json(), "model_dir": str(version)}
    print(json.dumps(result) if options.json else format_scores(scores))
