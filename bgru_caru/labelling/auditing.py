"""An audit from start to end: it checks the rows, and gathers the evidence to judge them by."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from bgru_caru.data.examples import Examples, Label
from bgru_caru.data.families import with_families
from bgru_caru.data.folds import LEAST_FAMILIES
from bgru_caru.data.survey import check_labels
from bgru_caru.errors import InputError, require_tensorflow
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.evaluation.records import Record, honest_answers
from bgru_caru.files import AnyPath
from bgru_caru.labelling.arguments import labelled_examples, predictor_and_record
from bgru_caru.pretrained.encoder import Encoder
from bgru_caru.reports.findings import Audit
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.predictor import Predictor
from bgru_caru.training.recipe import choose_encoder

if TYPE_CHECKING:
    from bgru_caru.classifier import TextClassifier


def audit(
    texts: Iterable[str],
    labels: Iterable[Any],
    model: "TextClassifier | AnyPath | None" = None,
    *,
    encoder: str = "auto",
    data_dir: AnyPath | None = None,
) -> Audit:
    """Finds wrong labels, near-duplicates whose labels differ, and labels that are confused.

    It takes the texts and labels that `fit` does.

    Args:
        model: A trained classifier, or an export's folder, whose held-out answers count too.
        encoder: A sentence encoder as ONNX, `hf:REPO` or `hf:FOLDER`, or `none`. `auto` is MiniLM
            for texts in Latin script, and otherwise none.
        data_dir: Where downloads are kept.
    """
    rows, classes = labelled_examples(texts, labels)
    found = audit_examples(rows, *predictor_and_record(model), encoder, data_dir)
    by_name = {str(each): each for each in classes}

    def own(label: Label) -> Any:
        return tuple(by_name[name] for name in label) if rows.multi_label else by_name[str(label)]

    return Audit(
        [
            each._replace(label=own(each.label), suggested_label=own(each.suggested_label))
            for each in found.rows
        ],
        found.conflicts,
        [pair._replace(first=by_name[pair[0]], second=by_name[pair[1]]) for pair in found.pairs],
    )


def audit_examples(
    rows: Examples,
    predictor: Predictor | None,
    record: Record | None,
    encoder: str,
    data_dir: AnyPath | None,
    say: Callable[[str], None] = lambda _: None,
) -> Audit:
    # The light distribution lacks SciPy and the hub's client too, which come with it.
    require_tensorflow("An audit")
    from bgru_caru.labelling.suspects import Auditor

    check_labels(rows)
    rows, source = with_families(rows), choose_encoder(encoder, rows.texts)
    assert rows.families is not None
    if (families := len(np.unique(rows.families))) < LEAST_FAMILIES:
        raise InputError(
            f"An audit needs {LEAST_FAMILIES} different texts, and these rows have {families}. "
            "Label more."
        )
    held = _held_out(rows, predictor, record) if predictor else None
    if predictor:
        say(f"The model has held-out answers for {len(held.rows) if held else 0:,} of the rows.")
    say(f"Comparing the rows by their words{f', and by {source}' if source else ''}.")
    auditor = Auditor(held, Encoder(source, data_dir) if source else None)
    with tqdm(total=len(rows), unit=" rows", leave=False, disable=None) as bar:
        return auditor.audit(rows, bar.update)


def _held_out(rows: Examples, predictor: Predictor, record: Record | None) -> HeldOut | None:
    if not suits(predictor.model.manifest, rows):
        raise InputError("The model was trained on other labels. Name another one, or none.")
    if record is None:
        raise InputError(
            "Can't tell which rows the model was trained on, and it would agree with their labels. "
            "Name its run's folder, or audit without a model."
        )
    answered, held = honest_answers(predictor.answer, record, rows, validated=True)
    return held if answered.any() else None


def suits(manifest: Manifest, rows: Examples) -> bool:
    """Whether a model has anything to say of these rows' labels."""
    shared = rows.label_counts().keys() & manifest.labels
    return manifest.settings.multi_label == rows.multi_label and len(shared) > 1
