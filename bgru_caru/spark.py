"""Labels a column of a Spark DataFrame, with the answers that `predict` gives."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bgru_caru.data.tables.table import Row
from bgru_caru.data.tables.texts import Batch
from bgru_caru.errors import InputError, require, unknown
from bgru_caru.export.upgrading import open_version
from bgru_caru.files import AnyPath
from bgru_caru.labelling.answer_columns import answer_columns, example_row, free_name
from bgru_caru.limits import TEXT_BYTES
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.predictor import Predictor
from bgru_caru.runtime.versions import find_version

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame

_TEXT_TYPES = ("string", "varchar", "char", "binary", "void")
# The limit doesn't count the spaces around a text, so this leaves room for them.
_HUGE_BYTES = 2 * TEXT_BYTES
# Spark keeps a worker for task after task. These are the models that this one has used last.
_MOST_LOADED = 4
_loaded: dict[bytes, Predictor] = {}


def label(
    frame: "DataFrame",
    model_dir: AnyPath,
    text_column: str | Sequence[str] = "text",
    *,
    top_k: int = 1,
) -> "DataFrame":
    """Returns the frame with the answers' columns after its own.

    A null, blank or oversized text gets null answers, and the reason in `problem`.

    Args:
        model_dir: An export folder, or one version in it. It is read now, and only on the driver.
        text_column: A column's name, or several, whose cells are then joined as paragraphs.
        top_k: So many labels are given for each row, the model's own first.
    """
    for module in ("pyspark", "pyarrow"):
        require(module, "Labelling on Spark", "Install this package with its `spark` extra.")
    from pyspark.sql import functions
    from pyspark.sql.pandas.types import from_arrow_schema

    from bgru_caru.data.tables.parquet_writer import schema_like

    if not hasattr(functions, "arrow_udf"):
        raise InputError("Labelling on Spark needs its release 4.1 or later. Upgrade PySpark.")
    if not isinstance(top_k, int) or top_k < 1:
        raise InputError(f"top_k is {top_k!r}. Give a whole number from 1 up.")
    names = [text_column] if isinstance(text_column, str) else text_column
    if not names:
        raise InputError("text_column is empty. Name the column that has the texts.")
    texts = [_text_bytes(frame, name) for name in names]
    predictor = open_version(find_version(Path(model_dir).expanduser()))
    taken = {name.lower() for name in frame.columns}  # Spark takes Label and label for one name.
    example = example_row(predictor, top_k)
    schema = schema_like([free_name(name, taken) for name in example], example.values())
    function = _labeller(predictor.model, top_k, schema)
    answers = functions.arrow_udf(function, from_arrow_schema(schema))(*texts)
    # As fields of a struct, they would be computed again for a filter on one of them.
    return frame.select("*", functions.inline(functions.array(answers)))


def _text_bytes(frame: "DataFrame", name: str) -> "Column":
    """As bytes, because a string of Spark's need not be the valid UTF-8 that Arrow's must be."""
    from pyspark.sql import functions

    if name not in frame.columns:
        raise unknown("text_column", name, frame.columns)
    if (kind := frame.schema[name].dataType.typeName()) not in _TEXT_TYPES:
        raise InputError(f"The column {name!r} is of the type {kind}. Cast it to a string.")
    text = frame[f"`{name.replace('`', '``')}`"].cast("binary")
    # A huge text could take all of a worker's memory, so one that is just too long goes instead.
    size = functions.octet_length(text)
    filler = functions.repeat(
        functions.lit("x"), functions.least(size, functions.lit(TEXT_BYTES + 1))
    )
    return functions.when(size > _HUGE_BYTES, filler.cast("binary")).otherwise(text)


def _labeller(model: Model, top_k: int, schema: "pa.Schema") -> Callable[..., "pa.Array"]:
    """Spark broadcasts this function, model and all, and its workers call it for each batch."""
    import pyarrow as pa  # noqa: F401 (Spark reads the annotations below.)

    from bgru_caru.data.tables.parquet_writer import plain_batch

    # The function is unpickled for every task. The model within it then stays mere bytes.
    pickled = pickle.dumps(model.to_plain())
    digest = hashlib.sha256(pickled).digest()

    def bgru_caru_label(*arrays: pa.Array) -> pa.Array:
        batch = Batch([], [], [])
        for number, cells in enumerate(zip(*(each.to_pylist() for each in arrays), strict=True)):
            batch.add(Row(number, list(cells)), range(len(arrays)))
        columns = answer_columns(_predictor(digest, pickled), top_k, batch.texts, batch.problems)
        return plain_batch(columns.values(), schema).to_struct_array()

    return bgru_caru_label


def _predictor(digest: bytes, pickled: bytes) -> Predictor:
    from pyspark import TaskContext

    predictor = _loaded.pop(digest, None) or Predictor(Model.from_plain(pickle.loads(pickled)))
    _loaded[digest] = predictor
    if len(_loaded) > _MOST_LOADED:
        del _loaded[next(iter(_loaded))]
    # The executor's other cores belong to its other tasks.
    task = TaskContext.get()
    predictor.threads = task.cpus() if task else 1
    return predictor
