"""The one object that the commands and notebooks both use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from bgru_caru.config import DEFAULT_MODEL, Settings
from bgru_caru.datasets.examples import Examples
from bgru_caru.datasets.splits import hold_out_validation
from bgru_caru.errors import InputError
from bgru_caru.export.saved_model import read_export, write_export
from bgru_caru.export.versions import find_version, read_metadata
from bgru_caru.files import AnyPath, check_writable, data_folder
from bgru_caru.inputs import as_labels, as_texts
from bgru_caru.metrics import Scores
from bgru_caru.predictor import Predictor
from bgru_caru.training.fitting import fit_predictor
from bgru_caru.training.progress import Progress
from bgru_caru.training.stopping import best_epoch


class TextClassifier:
    """Learns from labelled texts, labels new ones, and exports itself as a SavedModel.

    Args:
        model: The network's name.
        data_dir: Where downloads are kept.
        log_dir: Where to write TensorBoard logs, if anywhere.
        verbose: Whether to show progress on stderr.
        **settings: Any fields of `bgru_caru.config.Settings`, such as `vectors` and `epochs`.

    Attributes:
        classes_: The labels, sorted, in the order of `predict_proba`'s columns.
        metadata_: What an export records beside its settings, such as `scores` and `history`.
    """

    classes_: np.ndarray
    metadata_: dict[str, Any]

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        data_dir: AnyPath | None = None,
        log_dir: AnyPath | None = None,
        verbose: bool = True,
        **settings: Any,
    ) -> None:
        self.settings = Settings.of(model, **settings)
        self.data_dir = data_dir
        self.log_dir = log_dir
        self.verbose = verbose
        self._predictor: Predictor | None = None

    def fit(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        validation_data: tuple[Iterable[str], Iterable[Any]] | None = None,
    ) -> Self:
        """Trains afresh. Without `validation_data`, a tenth of the rows choose the epoch."""
        texts = as_texts(texts)
        labels = as_labels(labels, len(texts))
        classes = sorted(set(labels))
        if len(classes) < 2:
            raise InputError(f"Every text has the label {classes[0]!r}. Give at least two labels.")
        names = [str(label) for label in classes]
        train = _examples(texts, labels, classes)
        if validation_data is None:
            train, validation = hold_out_validation(train)
        else:
            validation = _examples(*validation_data, classes)
            if unseen := sorted(set(validation.labels) - set(names)):
                raise InputError(f"No training text has the validation label {unseen[0]!r}.")
        log_dir = None if self.log_dir is None else Path(self.log_dir).expanduser()
        if log_dir is not None:
            check_writable(log_dir, "log_dir")

        progress = Progress(self.verbose, log_dir)
        progress.say(f"Training on {len(train):,} rows and validating on {len(validation):,}.")
        predictor, history = fit_predictor(
            train, validation, names, self.settings, data_folder(self.data_dir), progress
        )
        metadata = {
            "classes": classes,
            "text_columns": [],
            "history": history,
            "best_epoch": best_epoch(history),
            "scores": {"validation": predictor.score(validation).to_json()} if validation else {},
        }
        return self._take(predictor, metadata)

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Returns `[texts, classes]`, each row summing to 1."""
        return self.predictor.probabilities(as_texts(texts))

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        best = self.predict_proba(texts).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def evaluate(self, texts: Iterable[str], labels: Iterable[Any]) -> Scores:
        """Scores the rows as given: it is the caller who knows that they weren't trained on."""
        return self.predictor.score(_examples(texts, labels, self.metadata_["classes"]))

    def export(self, export_dir: AnyPath) -> Path:
        """Writes the next numbered version into the folder, and returns that version's path."""
        return write_export(self.predictor, self.metadata_, Path(export_dir).expanduser())

    @property
    def predictor(self) -> Predictor:
        if self._predictor is None:
            raise InputError("This classifier isn't trained. Call fit(texts, labels) first.")
        return self._predictor

    def _take(self, predictor: Predictor, metadata: dict[str, Any]) -> Self:
        self._predictor = predictor
        self.metadata_ = metadata
        self.classes_ = np.array(metadata["classes"])
        return self


def load(model_dir: AnyPath) -> TextClassifier:
    """Opens an export folder's newest version, or the one version named. It runs no stored code."""
    version = find_version(Path(model_dir).expanduser())
    metadata = read_metadata(version)
    predictor = read_export(version, metadata)
    return TextClassifier(**vars(predictor.settings))._take(predictor, metadata)


def _examples(texts: Iterable[str], labels: Iterable[Any], classes: list[Any]) -> Examples:
    """Names each label as the export does. 1, 1.0 and True are one class, as they are to Python."""
    texts = as_texts(texts)
    names = {label: str(label) for label in classes}
    return Examples(texts, [names.get(y, str(y)) for y in as_labels(labels, len(texts))])
