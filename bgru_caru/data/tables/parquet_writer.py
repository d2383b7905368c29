"""Writing rows as Parquet, with the types that they came in."""

import itertools
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from bgru_caru.data.tables.cells import (
    ABSENT,
    Formatted,
    Numeral,
    as_exact_text,
    encodable,
    exact_float,
)
from bgru_caru.data.tables.parquet import ParquetTable
from bgru_caru.data.tables.table import Table
from bgru_caru.data.tables.writers import distinct_names

_CHUNK_ROWS = 1024
_GROUP_BYTES = 2**25
_MOST_FIELDS, _MOST_DEPTH = 1000, 20
# Their readers take the columns from these, and so wouldn't see the added ones.
_SCHEMA_COPIES = (
    *(b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema", b"avro.schema"),
    b"iceberg.schema",
)
# A whole number that a float would round, and a number that neither int64 nor a float holds.
_LARGE, _INEXACT = "large", "inexact"
_TYPES: list[tuple[set[Any], pa.DataType]] = [
    ({bool}, pa.bool_()),
    ({int, _LARGE}, pa.int64()),
    ({int, float}, pa.float64()),
    ({date}, pa.date32()),
    ({date, datetime}, pa.timestamp("us")),
    ({time}, pa.time64("us")),
    ({timedelta}, pa.duration("us")),
]


def write_parquet(
    path: Path, columns: list[str], rows: Iterable[list[Any]], source: Table, added: Sequence[Any]
) -> None:
    """Each row is one of `source`, and then cells of the same types as those in `added`."""
    names, own = distinct_names(columns), len(columns) - len(added)
    if isinstance(source, ParquetTable):
        ours = schema_like(names[own:], added)
        metadata = source.schema.metadata or {}
        metadata = {key: metadata[key] for key in metadata if key not in _SCHEMA_COPIES}
        schema = pa.schema([*source.schema, *ours], metadata)
        _write(path, schema, _extended(source, schema, (row[own:] for row in rows), ours))
        return
    # A column's type must be known first, and the last row may change it.
    shapes = [_Shape() for _ in range(own)] + list(map(_Shape.of, added))
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        chunks, rows = 0, iter(rows)
        while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
            chunk = [[None if cell is ABSENT else cell for cell in row] for row in chunk]
            for row in chunk:
                for shape, cell in zip(shapes, row, strict=True):
                    shape.see(cell)
            pickle.dump(chunk, spool)
            chunks += 1
        spool.seek(0)
        schema = pa.schema(zip(map(encodable, names), map(_Shape.arrow_type, shapes), strict=True))
        arrays = (_arrays(pickle.load(spool), schema) for _ in range(chunks))
        _write(path, schema, (pa.RecordBatch.from_arrays(each, schema=schema) for each in arrays))


def schema_like(names: Iterable[str], cells: Iterable[Any]) -> pa.Schema:
    return pa.schema(zip(names, (_Shape.of(cell).arrow_type() for cell in cells), strict=True))


def plain_batch(columns: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.RecordBatch:
    """For columns whose cells are None, or already of Python's type for the schema's."""
    arrays = []
    for cells, kind in zip(columns, schema.types, strict=True):
        try:
            arrays.append(pa.array(cells, kind))
        except UnicodeEncodeError:
            arrays.append(pa.array([_as(kind, cell) for cell in cells], kind))
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _extended(
    source: ParquetTable, schema: pa.Schema, added: Iterator[list[Any]], ours: pa.Schema
) -> Iterator[pa.RecordBatch]:
    for batch in filter(len, source.batches()):
        arrays = plain_batch(zip(*itertools.islice(added, len(batch)), strict=True), ours).columns
        yield pa.RecordBatch.from_arrays([*batch.columns, *arrays], schema=schema)


def _write(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _arrays(rows: list[list[Any]], schema: pa.Schema) -> list[pa.Array]:
    kinds = enumerate(schema.types)
    return [pa.array([_as(kind, row[i]) for row in rows], kind) for i, kind in kinds]


def _as(kind: pa.DataType, cell: Any) -> Any:
    if isinstance(cell, Formatted):
        cell = cell.value
    if cell is None:
        return None
    if pa.types.is_string(kind):
        return encodable(as_exact_text(cell))
    if isinstance(cell, list):
        return [_as(kind.value_type, item) for item in cell]
    if isinstance(cell, dict):
        return {field.name: _as(field.type, cell.get(field.name)) for field in kind}
    if type(cell) is date and pa.types.is_timestamp(kind):
        return datetime.combine(cell, time())
    return float(cell) if isinstance(cell, Numeral) else cell


class _Shape:
    """The type that holds all of a column's values unchanged, or else text.

    Arrow's own inference would cut a time down to a date, if the column begins with one.
    """

    def __init__(self) -> None:
        self._kinds: set[Any] = set()
        # An object's fields by their names, and a list's items under None.
        self._inner: defaultdict[str | None, _Shape] = defaultdict(_Shape)

    @classmethod
    def of(cls, cell: Any) -> _Shape:
        shape = cls()
        shape.see(cell)
        return shape

    def see(self, cell: Any, depth: int = 0) -> None:
        if isinstance(cell, Formatted):
            cell = cell.value
        kind: Any = type(cell)
        if kind is Numeral:
            kind = _INEXACT if exact_float(cell) is None else float
        elif kind is int and abs(cell) > 2**53:
            kind = _LARGE if -(2**63) <= cell < 2**63 else _INEXACT
        elif depth > _MOST_DEPTH:
            kind = str
        elif kind is list:
            for item in cell:
                self._inner[None].see(item, depth + 1)
        elif kind is dict and len(self._inner) <= _MOST_FIELDS:
            for key, value in cell.items():
                self._inner[key].see(value, depth + 1)
        if cell is not None:
            self._kinds.add(kind)

    def arrow_type(self) -> pa.DataType:
        if self._kinds == {list}:
            return pa.list_(self._inner[None].arrow_type())
        named = all(key is not None and key == encodable(key) for key in self._inner)
        if self._kinds == {dict} and named and 0 < len(self._inner) <= _MOST_FIELDS:
            return pa.struct({key: shape.arrow_type() for key, shape in self._inner.items()})
        fitting = (kind for kinds, kind in _TYPES if self._kinds and self._kinds <= kinds)
        return next(fitting, pa.string())
