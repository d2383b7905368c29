"""Reading a Parquet file."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pyarrow
import pyarrow.parquet

from bgru_caru.errors import InputError
from bgru_caru.tables.table import Row, Table


def read_parquet(path: Path) -> Table:
    columns: list[str] = []

    def rows() -> Iterator[Row]:
        numbers = itertools.count(1)
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                columns.extend(file.schema_arrow.names)
                for batch in file.iter_batches(batch_size=4096):
                    for cells in zip(*(each.to_pylist() for each in batch.columns), strict=True):
                        yield Row(next(numbers), list(cells))
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"{path} isn't readable Parquet ({error}). Copy it afresh.") from error

    return Table(str(path), "row", columns, rows())
