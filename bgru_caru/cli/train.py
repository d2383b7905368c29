"""Train a model, score it on test rows, and export it as a SavedModel."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

from absl import flags

from bgru_caru.cli import options as cli
from bgru_caru.cli.score_tables import format_baselines, format_scores, format_standings
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.cli.terminal import WORSE, say, show
from bgru_caru.data.source import Source
from bgru_caru.datasets import CHOICES
from bgru_caru.errors import require_tensorflow
from bgru_caru.experiment.plan import Plan, plan_run
from bgru_caru.runtime.defaults import METRICS, MODEL_DEFAULTS
from bgru_caru.runtime.settings import Settings, given

if TYPE_CHECKING:
    from bgru_caru.experiment.run import Outcome

_PATHS = ("init_from", "export_dir", "run_dir", "soft_labels", "unlabelled")
_FIELDS = [field for field in dataclasses.fields(Settings) if field.metadata.get("flag", True)]
_DEFINERS: dict[Any, Any] = {int: flags.DEFINE_integer, float: flags.DEFINE_float}


def define_flags(options: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "dataset",
        "sample",
        f"A file, a folder, or one of {', '.join(CHOICES)}. Default: sample, for which --vectors "
        "is none.",
        options,
    )
    cli.define_reading(options)
    cli.define_row_columns(options)
    cli.define_label_map(options)
    define_settings(options)
    for name, about, least in [
        (
            "folds",
            "Cross-fit in this many folds. For a named set, the first fold's model ships.",
            2,
        ),
        ("max_folds", "Score only so many of the --folds.", 1),
        ("teacher_epochs", "The --teacher's epochs. Default: 3, or more for few rows.", 1),
        ("max_examples", "Train on a seeded sample of so many rows, across all labels.", 2),
    ]:
        flags.DEFINE_integer(name, None, about, lower_bound=least, flag_values=options)
    cli.define_strings(
        options,
        test_file="The rows to score on. Default: the data set's own, a tenth of it, or if its "
        "rows are few, all of them by cross-fitting.",
        validation_file="The rows that choose the epoch and calibrate. Default: held-out ones.",
        soft_labels="A file of further texts to learn from, with a teacher's probabilities.",
        teacher="hf:REPO: fine-tune this transformer, and learn from its answers too.",
        unlabelled="A file of further texts, on which the --encoder or a --teacher teaches the "
        "model. A --teacher's default: variants of the training texts.",
        init_from="An export to start from. Its settings become the defaults.",
        export_dir="Where the model goes. Default: saved_models/<model>_<dataset>.",
        run_dir="Where reports, logs and checkpoints go. Default: runs/<the export folder's name>.",
    )
    about = "The sentence encoder for --unlabelled, as ONNX: hf:REPO or hf:FOLDER. auto is MiniLM."
    flags.DEFINE_string("encoder", "auto", about, options)
    cli.define_history(options)
    about = "Publish even a model that only guesses, or falls short of the folder's newest version."
    flags.DEFINE_bool("force", False, about, options)
    about = "Round the weights, for an export of about a fifth of the size."
    flags.DEFINE_bool("compact", False, about, options)
    about = "Train on all GPUs of this machine (mirrored), or with the workers in $TF_CONFIG."
    flags.DEFINE_enum("distribute", None, ["mirrored", "workers"], about, options)


def run(options: flags.FlagValues) -> int:
    require_tensorflow("Training")
    if options.teacher and options.distribute == "workers":
        raise flags.Error("--teacher runs on one machine. Leave out --distribute=workers")
    plan = plan_run(
        Source(
            options.dataset,
            options.test_file,
            cli.read_options(options),
            options.validation_file,
            cli.label_map(options),
        ),
        chosen_settings(options),
        folds=options.folds,
        max_folds=options.max_folds,
        max_examples=options.max_examples,
        assume_unseen=options.assume_unseen,
        data_dir=options.data_dir,
        teacher=options.teacher,
        teacher_epochs=options.teacher_epochs,
        encoder=options.encoder,
        say=say,
        **{name: cli.path_flag(options, name) for name in _PATHS},
    )
    say(*plan.data.notes)
    device, strategy = start_tensorflow(options.distribute)
    from bgru_caru.experiment.run import train_and_export

    say(f"{plan.model} on {plan.source.dataset}, using the {device}.")
    outcome = train_and_export(
        plan, force=options.force, compact=options.compact, strategy=strategy
    )
    if outcome is None:
        return 0
    if options.json:
        say(*outcome.sizes)
        if outcome.total:
            say(format_baselines(outcome.total.scores, outcome.total.baselines))
        print(json.dumps(_as_json(plan, outcome)))
    else:
        _show(plan, outcome)
    if outcome.held_back is None:
        return 0
    say(
        f"Not published, because {outcome.held_back}. The model is in {outcome.version}. To "
        "publish it anyway, add --force to this command; it won't train again."
    )
    return WORSE


def _as_json(plan: Plan, outcome: "Outcome") -> dict[str, Any]:
    total = outcome.total
    result = {
        "model_dir": str(outcome.version),
        "published": outcome.held_back is None,
        "report": str(outcome.report),
    }
    if total is None:
        return result | dict.fromkeys(METRICS) | {"labels": plan.labels, "why": outcome.sizes[0]}
    result |= total.scores.to_json()
    result["baselines"] = {name: scores.headline() for name, scores in total.baselines.items()}
    if total.unrelated is not None:
        unrelated = total.without_relatives
        result["without_relatives"] = unrelated.to_json() if unrelated else None
    if total.rounding:
        result["compact_difference"] = total.rounding.change
    if total.standings:
        result["teaching"] = {
            name: each.scores.headline() | {"texts_a_second": each.speed}
            for name, each in total.standings.items()
        }
    if plan.folds:
        result["folds"] = [scores.to_json() for scores in total.folds]
    return result


def _show(plan: Plan, outcome: "Outcome") -> None:
    if total := outcome.total:
        scores = total.scores
        show(format_scores(scores.to_json()), "", format_baselines(scores, total.baselines), "")
        if plan.folds:
            each = ", ".join(f"{getattr(fold, scores.metric):.2%}" for fold in total.folds)
            show(
                f"Those are {len(total.folds)} of {plan.folds} folds together. Each alone: {each}."
            )
    show(*outcome.sizes)
    if total and total.standings:
        show("", format_standings(total.standings))
    if total and total.rounding:
        size = sum(path.stat().st_size for path in outcome.version.rglob("*")) / 1e6
        metric = METRICS[total.scores.metric]
        show(f"\nRounding to {size:.1f} MB moved the {metric} by {total.rounding}.")
    if plan.source.dataset == "sample":
        show("\nThe sample is model-labelled: its score only shows that the install works.")
    show(f"\nThe report is {outcome.report}")
    if outcome.held_back is None:
        exported = "the first fold's model " if plan.folds and plan.trials[0].test else ""
        show(f"Exported {exported}to {outcome.version}")


def define_settings(options: flags.FlagValues) -> None:
    """One flag for each setting. A flag that isn't given leaves the model's own default."""
    for field in _FIELDS:
        defaults = [_shown(field.default)] + [
            f"{_shown(own[field.name])} for {model}"
            for model, own in MODEL_DEFAULTS.items()
            if field.name in own
        ]
        about = field.metadata["about"]
        for rule, words in [("choices", "One of"), ("models", "For")]:
            if rule in field.metadata:
                about += f" {words} {', '.join(field.metadata[rule])}."
        about += f" Default: {'; '.join(defaults)}."
        _DEFINERS.get(field.type, flags.DEFINE_string)(field.name, None, about, flag_values=options)


def chosen_settings(options: flags.FlagValues) -> dict[str, Any]:
    values = {field.name: options[field.name].value for field in _FIELDS}
    if values["pool_size"] is not None:
        sizes = values["pool_size"].lower().replace("x", ",").replace(" ", "").split(",")
        values["pool_size"] = [int(size) if size.isdecimal() else size for size in sizes]
    return given(values)


def _shown(default: Any) -> str:
    if isinstance(default, tuple):
        return ",".join(str(size or "all") for size in default)
    return str(default)
