"""The one object that the commands and notebooks both use."""

import dataclasses
import importlib.util
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from bgru_caru.data.examples import Examples
from bgru_caru.data.families import units_of
from bgru_caru.data.inputs import (
    as_examples,
    as_known_examples,
    as_labels,
    as_soft_labels,
    as_texts,
    is_indicator,
    with_columns,
)
from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.data.soft_labels import SoftLabels
from bgru_caru.errors import InputError, require_tensorflow, unknown
from bgru_caru.evaluation.gate import HeldBack, objection
from bgru_caru.evaluation.held_out import HeldOut, score
from bgru_caru.evaluation.records import Evidence, HeldOutAnswers, Record, check_apart, find_record
from bgru_caru.evaluation.scores import Scores
from bgru_caru.export.upgrading import open_version, upgraded
from bgru_caru.files import AnyPath, check_writable, data_folder
from bgru_caru.reports.explaining import explain_label
from bgru_caru.reports.explanation import Explanation
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.old_pickles import resolve_old_names
from bgru_caru.runtime.predictor import Predictor
from bgru_caru.runtime.settings import Settings, given
from bgru_caru.runtime.versions import find_version, settings_for
from bgru_caru.training import recipe
from bgru_caru.training.rows import Past, TrainingRows
from bgru_caru.training.tuning import Tuning

if TYPE_CHECKING:
    import keras

    from bgru_caru.training.pipeline import Fitted

if TYPE_CHECKING or importlib.util.find_spec("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import NotFittedError
else:  # The light distribution needs none of what these add.
    BaseEstimator, ClassifierMixin, NotFittedError = (type("Absent", (), {}) for _ in range(3))

_OPTIONS = (
    *("class_weight", "label_map", "init_from", "encoder"),
    *("data_dir", "log_dir", "run_dir", "strategy", "verbose"),
)
_SETTINGS = [field.name for field in dataclasses.fields(Settings)]


class NotTrained(InputError, NotFittedError):
    """Ours to a user, and scikit-learn's to its tools."""


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Learns from labelled texts, labels and explains new ones, and exports itself.

    Args:
        model: `auto`, the default, or the name of a paper's network.
        class_weight: How much a row of each label counts when a label is chosen: a dict, or
            "balanced". It leaves the probabilities as they are.
        label_map: Renames, merges and drops labels, those of `init_from` too: a dict from each
            to its new name or to None, or a file's path.
        init_from: An export to start from. Its settings become the defaults.
        encoder: The sentence encoder, as ONNX, for `unlabelled` texts: `hf:REPO` or `hf:FOLDER`.
            `auto` is MiniLM.
        data_dir: Where downloads are kept.
        log_dir: Where to write TensorBoard logs, if anywhere.
        run_dir: Where to keep checkpoints, with which an interrupted `fit` resumes.
        strategy: A `tf.distribute` strategy to train with. `batch_size` is then the global one.
        verbose: Whether to show progress on stderr.
        **settings: Any that `train` has a flag for, such as `vectors` and `epochs`.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        record_: Which rows it has seen, if that is known.
        checkpoint_: The file in `run_dir` that the same `fit` resumes from, until it is exported.
    """

    classes_: np.ndarray
    record_: Record | None
    checkpoint_: Path | None
    _held_out: HeldOut | None = None

    def __init__(
        self,
        model: str | None = None,
        *,
        class_weight: Mapping[Any, float] | str | None = None,
        label_map: Mapping[Any, Any] | AnyPath | None = None,
        init_from: AnyPath | None = None,
        encoder: str = "auto",
        data_dir: AnyPath | None = None,
        log_dir: AnyPath | None = None,
        run_dir: AnyPath | None = None,
        strategy: Any = None,
        verbose: bool = True,
        **settings: Any,
    ) -> None:
        self.class_weight = class_weight
        self.label_map = label_map
        self.init_from = init_from
        self.encoder = encoder
        self.data_dir = data_dir
        self.log_dir = log_dir
        self.run_dir = run_dir
        self.strategy = strategy
        self.verbose = verbose
        self._chosen: dict[str, Any] = {}
        self._predictor: Predictor | None = None
        self.set_params(model=model, **settings)

    @property
    def settings(self) -> Settings:
        """What was asked for. `manifest.settings` has what the data made of it."""
        return settings_for(self._chosen, self.init_from)

    def fit(
        self,
        X: Iterable[str],
        y: Iterable[Any],
        validation_data: tuple[Iterable[str], Iterable[Any]] | None = None,
        soft_data: tuple[Iterable[str], Any] | SoftLabels | None = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        unlabelled: Iterable[str] | None = None,
    ) -> Self:
        """Trains on the texts `X` and their labels `y`.

        For multi-label data, give each text a list of labels, or give a table of 0 and 1.

        Args:
            validation_data: The rows that choose the epoch and calibrate. Without them, few rows
                are cross-fitted, and of many a tenth is held out.
            soft_data: Further texts to learn from, and a teacher's probabilities for them:
                `[texts, classes]`, with the classes sorted, as `predict_proba` gives them.
            sample_weight: How much each row counts.
            groups: Each row's customer, thread or the like. A group is held out whole.
            unlabelled: Further texts, on which a frozen sentence encoder teaches the model.
        """
        require_tensorflow("Training")
        settings_for(self._chosen, self.init_from)  # A mistake needn't wait for the data.
        if soft_data is not None and unlabelled is not None:
            raise InputError("Give soft_data or unlabelled, not both.")
        texts = as_texts(X)
        labels, classes = as_labels(y, len(texts))
        earlier, label_map = self._earlier(), LabelMap.of(self.label_map)
        classes = earlier._past.classes_with(classes) if earlier else classes
        train = with_columns(as_examples(texts, labels, classes), sample_weight, groups)
        validation = soft = None
        if validation_data is not None:
            validation = as_known_examples(*validation_data, classes, train.multi_label)
            validation = label_map.rows(validation)
        train, classes = label_map.rows(train), label_map.classes(classes)
        if soft_data is not None:
            soft = as_soft_labels(soft_data, classes, train.multi_label)
        rows = TrainingRows.of(classes, train, validation, soft, earlier and earlier._past)
        others = None if unlabelled is None else as_texts(unlabelled)
        self._fit(rows, others, earlier, label_map, baseline=False)
        self.predictor.model.note(indicator=is_indicator(y))
        return self

    def fit_examples(
        self,
        train: Examples,
        validation: Examples | None,
        soft: SoftLabels | None,
        baseline: bool,
        unlabelled: Sequence[str] | None = None,
        **folds: int | None,
    ) -> "Fitted":
        """`fit` for the commands, which have read and mapped the rows, and go on to score them."""
        classes, earlier = sorted(train.label_counts()), self._earlier()
        past, label_map = earlier._past if earlier else None, LabelMap.of(self.label_map)
        classes = label_map.classes(past.classes_with(classes)) if past else classes
        rows = TrainingRows.of(classes, train, validation, soft, past, **folds)
        return self._fit(rows, unlabelled, earlier, label_map, baseline)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Returns `[texts, classes]`. A row sums to 1, unless the model is multi-label."""
        return self.predictor.answer(as_texts(X)).probabilities

    def predict(self, X: Iterable[str]) -> Any:
        """Returns an array of labels; or for multi-label data, the form that `fit` was given.

        A label is chosen for the `metric`, and on lopsided data need not be the likeliest.
        """
        answers = self.predictor.answer(as_texts(X))
        if answers.chosen is None:
            return self.classes_[answers.decided]
        if self.manifest.indicator:
            return answers.chosen.astype(int)
        return [self.classes_[row].tolist() for row in answers.chosen]

    def confident(self, texts: Iterable[str]) -> np.ndarray:
        """False for the texts on which a model with a `target_precision` abstains."""
        answers = self.predictor.answer(as_texts(texts))
        everywhere = np.ones(len(answers.probabilities), bool)
        return everywhere if answers.confident is None else answers.confident

    def novelty(self, texts: Iterable[str]) -> np.ndarray:
        """How unlike the training texts each is. A usual one has about 0."""
        answers = self.predictor.answer(as_texts(texts))
        nothing = np.zeros(len(answers.decided), np.float32)
        return nothing if answers.novelty is None else answers.novelty

    def off_topic(self, texts: Iterable[str]) -> np.ndarray:
        """True for the texts whose `novelty` reaches the model's threshold."""
        return self.novelty(texts) >= self.manifest.calibration.off_topic_edge

    def tune(
        self,
        *,
        target_precision: float | None = None,
        metric: str | None = None,
        off_topic_share: float | None = None,
        off_topic: Iterable[str] | None = None,
    ) -> Self:
        """Changes its decisions, from the held-out answers of its fit. `export` publishes them.

        The first three are as the settings of those names, and one that is None stays as it is.

        Args:
            off_topic: Texts that fit no label, to choose the off-topic threshold by.
        """
        record, examples = self.record_, None
        if off_topic is not None:
            examples = self.novelty(off_topic)
        changes = {"target_precision": target_precision, "off_topic_share": off_topic_share}
        tuning = Tuning.of(self.manifest, record, given(changes | {"metric": metric}), examples)
        manifest, model = tuning.manifest(), self.predictor.model
        assert record is not None
        self._predictor = Predictor(dataclasses.replace(model, manifest=manifest))
        self.record_ = dataclasses.replace(record, held_out=tuning.held_out)
        if held := self._held_out:
            rounded = held.rounded and tuning.out_of_fold(held.rounded)
            answers = tuning.held_out.answers
            self._held_out = dataclasses.replace(held, answers=answers, rounded=rounded)
        self._chosen |= {name: getattr(manifest.settings, name) for name in tuning.changed}
        return self

    def evaluate(self, texts: Iterable[str], labels: Iterable[Any]) -> Scores:
        """Scores the rows as given: it is the caller who knows that they weren't trained on."""
        return score(self.predictor, self._known_examples(texts, labels))

    def score(self, X: Iterable[str], y: Iterable[Any], sample_weight: Any = None) -> float:
        """The accuracy, which is what scikit-learn's tools go by."""
        rows = self._known_examples(X, y, sample_weight)
        return float(np.average(score(self.predictor, rows).right, weights=rows.weights))

    @overload
    def explain(self, texts: str, label: Any = None) -> Explanation: ...  # type: ignore[overload-overlap]

    @overload
    def explain(self, texts: Iterable[str], label: Any = None) -> list[Explanation]: ...

    def explain(self, texts: Any, label: Any = None) -> Any:
        """The words behind a label, by default `predict`'s: for one text, or for each of many."""
        if isinstance(texts, str | bytes):
            return self.explain([texts], label)[0]  # type: ignore[list-item]
        return explain_label(self.predictor, texts, label)

    def export(self, export_dir: AnyPath, force: bool = False) -> Path:
        """Publishes the next numbered version in the folder, and returns that version's path.

        Raises:
            HeldBack: If it only guesses, or shouldn't replace the folder's newest version, unless
                `force` is set. With a `run_dir`, the model is kept there.
        """
        require_tensorflow("Exporting")
        from bgru_caru.export.publishing import add_version

        export_dir, run_dir = Path(export_dir).expanduser(), self._folder("run_dir")
        check_writable(export_dir, "--export_dir")
        if run_dir is not None:
            check_apart(export_dir, run_dir)
        predictor, held = self.predictor, self._held_out
        texts, manifest = held.rows.texts if held else [], self.manifest
        reason = None
        if not force:
            reason = objection(manifest, held, export_dir, run_dir, open_version, self._trained_map)
        if self.record_ and manifest.id:
            self.record_.save(manifest.id, run_dir)
        if reason is None:
            version = add_version(predictor, export_dir, texts)
            if checkpoint := getattr(self, "checkpoint_", None):
                checkpoint.unlink(missing_ok=True)
            return version
        kept = run_dir and add_version(predictor, run_dir / "held_back", texts)
        message = f"The model wasn't published, because {reason}. To do so anyway, pass force=True."
        raise HeldBack(message, reason, kept)

    def compact(self) -> Self:
        """Rounds the weights, for exports that are about a fifth of the size."""
        self._predictor = Predictor(self.predictor.model.compacted())
        if held := self._held_out:
            answers = held.rounded or self.predictor.answer(held.rows.texts)
            stored = self.record_.held_out if self.record_ else None
            self._keep(
                dataclasses.replace(held, answers=answers), stored.evidence if stored else None
            )
        return self

    def to_keras(self) -> "keras.Model":
        """A compiled copy of the model, from `[batch]` raw strings to `predict_proba`'s rows."""
        require_tensorflow("to_keras")
        from bgru_caru.networks import on_strings

        return on_strings(self.predictor.model)

    @property
    def predictor(self) -> Predictor:
        if self._predictor is None:
            raise NotTrained("This classifier isn't trained. Call fit(texts, labels) first.")
        return self._predictor

    @property
    def manifest(self) -> Manifest:
        return self.predictor.model.manifest

    @property
    def metadata_(self) -> dict[str, Any]:
        """A copy of what an export has as `metadata.json`, such as `scores` and `history`."""
        return self.manifest.to_json()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """A setting that is left to the model's default is None."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        return dict.fromkeys(_SETTINGS) | self._chosen | options

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name in _OPTIONS:
                setattr(self, name, value)
            elif name in _SETTINGS:
                self._chosen[name] = value
            else:
                raise unknown("setting", name, [*_SETTINGS, *_OPTIONS])
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle gets shipped, so it has no texts, and no fingerprints of their words.

        It has the data that an export has, and so names no class of ours but this one.
        """
        state = dict(super().__getstate__())
        state.pop("_held_out", None)
        if predictor := state.pop("_predictor"):
            state["model"] = predictor.model.to_plain()
        if record := state.get("record_"):
            state["record_"] = dataclasses.replace(record, words=None).arrays()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _from_old_pickle(state) if "_validation" in state else dict(state)
        model = state.pop("model", None)
        self._predictor = model and Predictor(Model.from_plain(model))
        if record := state.get("record_"):
            state["record_"] = Record.from_arrays(record, self.manifest.labels)
        state.pop("_sklearn_version", None)  # Nothing in it depends on that.
        self.__dict__.update(state)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        chosen = (f"{name}={value!r}" for name, value in given(self._chosen).items())
        return f"TextClassifier({', '.join(chosen)})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.classifier_tags.multi_label = True
        tags.input_tags.two_d_array = False
        return tags

    def _fit(
        self,
        rows: TrainingRows,
        unlabelled: Sequence[str] | None,
        earlier: "TextClassifier | None",
        label_map: LabelMap,
        baseline: bool,
    ) -> "Fitted":
        from bgru_caru.training.distillation.frozen import teach
        from bgru_caru.training.pipeline import Pipeline
        from bgru_caru.training.progress import Progress
        from bgru_caru.training.trainer import is_chief

        chief = is_chief(self.strategy)
        progress = Progress(self.verbose, self._folder("log_dir") if chief else None)
        progress.say(str(rows.splits))
        if unlabelled is not None:
            soft = teach(rows, unlabelled, self.encoder, data_folder(self.data_dir), progress.say)
            rows = dataclasses.replace(rows, soft=soft)
        if rows.soft:
            progress.say(f"{len(rows.soft):,} more texts have soft labels.")
        settings = self._settings_for(
            rows, unlabelled is not None and bool(rows.soft), progress.say
        )
        objective = rows.objective(settings.metric, self.class_weight)
        fitted = Pipeline(
            rows,
            settings,
            objective,
            data_folder(self.data_dir),
            progress,
            self._folder("run_dir") if chief else None,
            earlier and earlier.predictor.model,
            self.strategy,
            baseline,
            label_map,
        ).run()
        self.checkpoint_, self._held_out = fitted.checkpoint, None
        self._take(Predictor(fitted.model), dataclasses.replace(rows.record, label_map=label_map))
        if held := fitted.held_out:
            assert held.weights is not None
            targets, families = held.rows.targets(rows.labels), units_of(held.rows)
            costs = objective.class_weights
            self._keep(held, Evidence(targets, held.weights, families, objective.shares, costs))
        return fitted

    def _keep(self, held: HeldOut, evidence: Evidence | None) -> None:
        """The held-out answers: their score for the export, and themselves for the run's folder."""
        self._held_out, name = held, "validation" if held.folds is None else "cross_fit"
        scores = held.score(self.manifest.calibration.metric)
        self.predictor.model.note(scores={name: scores.to_json()})
        assert self.record_ is not None
        stored = HeldOutAnswers(held.rows.hashes, held.answers, held.trained_share, evidence)
        self.record_ = dataclasses.replace(self.record_, held_out=stored)

    def _known_examples(self, texts: Any, labels: Any, weights: Any = None) -> Examples:
        classes, multi_label = self.manifest.classes, self.manifest.settings.multi_label
        rows = as_known_examples(texts, labels, classes, multi_label)
        return self._trained_map.rows(with_columns(rows, weights, None))

    @property
    def _trained_map(self) -> LabelMap:
        return self.record_.label_map if self.record_ else UNCHANGED

    def _settings_for(
        self, rows: TrainingRows, taught: bool, say: Callable[[str], None]
    ) -> Settings:
        chosen = self._chosen | {"multi_label": rows.examples.multi_label}
        settings = settings_for(chosen, self.init_from)
        if settings.is_stacked and self.init_from is None:
            shape = recipe.Shape.of(
                rows.examples.take(rows.splits.final.train).texts, rows.texts[1]
            )
            settings = recipe.choose(shape, chosen, bool(rows.splits.folds), taught)
            say(recipe.describe(shape, settings))
        return settings

    def _earlier(self) -> "TextClassifier | None":
        return None if self.init_from is None else load(self.init_from, self.run_dir)

    @property
    def _past(self) -> Past:
        own = self.manifest
        return Past(own.classes, own.settings.multi_label, self.record_, own.training_families)

    def _folder(self, option: str) -> Path | None:
        if getattr(self, option) is None:
            return None
        folder = Path(getattr(self, option)).expanduser()
        check_writable(folder, option)
        return folder

    def _take(self, predictor: Predictor, record: Record | None) -> Self:
        self._predictor = predictor
        self.record_ = record
        self.classes_ = np.array(self.manifest.classes)
        return self


def _from_old_pickle(old: dict[str, Any]) -> dict[str, Any]:
    """The state of a classifier of release 0.4.1 or before, as today's has it."""
    state = {"class_weight": None, "label_map": None, "encoder": "auto", **old}
    del state["_validation"]
    if stored := state.pop("_predictor"):
        manifest = stored.manifest(state.pop("metadata_"))
        model = upgraded(manifest, stored.words, lambda place, *_: stored.weights[place])
        state["model"] = model.to_plain()
    if record := state.get("record_"):
        state["record_"] = Record(**vars(record)).arrays()
    return state


def _list_settings() -> None:
    """Names each setting in the constructor's signature, where scikit-learn and `help` look."""
    signature, keyword = inspect.signature(TextClassifier.__init__), inspect.Parameter.KEYWORD_ONLY
    *own, _ = signature.parameters.values()
    own += [inspect.Parameter(name, keyword, default=None) for name in _SETTINGS if name != "model"]
    vars(TextClassifier.__init__)["__signature__"] = signature.replace(parameters=own)


_list_settings()
resolve_old_names()


def load(model_dir: AnyPath, run_dir: AnyPath | None = None) -> TextClassifier:
    """Opens an export folder's newest version, or the one version named. It runs no stored code.

    Args:
        run_dir: Where to look for the record of its rows, if the run's folder has moved.
    """
    version = find_version(Path(model_dir).expanduser())
    predictor = open_version(version)
    manifest = predictor.model.manifest
    record = find_record(manifest, version, Path(run_dir).expanduser() if run_dir else None)
    return TextClassifier(**vars(manifest.settings))._take(predictor, record)
