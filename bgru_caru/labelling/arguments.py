"""What Python's `audit` and `suggest` are both given: labelled texts, and perhaps a model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bgru_caru.data.examples import Examples
from bgru_caru.data.inputs import as_examples, as_labels, as_texts
from bgru_caru.evaluation.records import Record
from bgru_caru.files import AnyPath
from bgru_caru.runtime.predictor import Predictor

if TYPE_CHECKING:
    from bgru_caru.classifier import TextClassifier


def labelled_examples(texts: Iterable[str], labels: Iterable[Any]) -> tuple[Examples, list[Any]]:
    """Takes what `fit` does. Returns the rows, and their classes as the caller has them."""
    checked = as_texts(texts)
    rows, classes = as_labels(labels, len(checked))
    return as_examples(checked, rows, classes), classes


def predictor_and_record(
    model: "TextClassifier | AnyPath | None",
) -> tuple[Predictor | None, Record | None]:
    # It imports scikit-learn, which the commands needn't wait for.
    from bgru_caru.classifier import TextClassifier, load

    if model is None:
        return None, None
    classifier = model if isinstance(model, TextClassifier) else load(model)
    return classifier.predictor, classifier.record_
