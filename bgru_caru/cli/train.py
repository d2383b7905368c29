"""Train a model, score it on test rows, and export it as a SavedModel."""

import json
import sys
from pathlib import Path

from absl import flags

from bgru_caru.cli.options import chosen_settings, define_settings
from bgru_caru.cli.report import format_scores
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.datasets import CHOICES
from bgru_caru.runs import plan_run, train_and_export


def define_flags(options: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "dataset",
        "sample",
        f"The data set: {', '.join(CHOICES)}. Default: sample, for which --vectors is none.",
        options,
    )
    define_settings(options)
    for name, about, least in [
        ("folds", "Cross-validate over this many folds. The first fold's model is exported.", 2),
        ("max_folds", "Run only so many of the --folds.", 1),
        ("max_examples", "Train on a seeded sample of so many rows, across all labels.", 2),
    ]:
        flags.DEFINE_integer(name, None, about, lower_bound=least, flag_values=options)
    for name, about in [
        ("export_dir", "Where the model goes. Default: saved_models/<model>_<dataset>."),
        ("run_dir", "Where the logs go. Default: runs/<the export folder's name>."),
    ]:
        flags.DEFINE_string(name, None, about, options)


def run(options: flags.FlagValues) -> None:
    plan = plan_run(
        options.dataset,
        chosen_settings(options),
        folds=options.folds,
        max_folds=options.max_folds,
        max_examples=options.max_examples,
        export_dir=options.export_dir and Path(options.export_dir),
        run_dir=options.run_dir and Path(options.run_dir),
        data_dir=options.data_dir,
    )
    device = start_tensorflow(bidirectional=not plan.settings.reads_sentences)
    print(f"{plan.settings.model} on {plan.dataset}, using the {device}.", file=sys.stderr)
    version, folds = train_and_export(plan)
    scores = sum(folds[1:], folds[0])
    if options.json:
        result = {**scores.to_json(), "model_dir": str(version)}
        if options.folds:
            result["folds"] = [fold.to_json() for fold in folds]
        print(json.dumps(result))
        return
    if options.folds:
        accuracies = ", ".join(f"{fold.accuracy:.2%}" for fold in folds)
        print(f"{len(folds)} of {options.folds} folds: {accuracies}. Their test rows together:")
    print(format_scores(scores))
    if plan.dataset == "sample":
        print("\nThe sample is model-labelled: its score only shows that the install works.")
    exported = "the first fold's model " if options.folds else ""
    print(f"\nExported {exported}to {version}")
