"""The texts of a table that needs no labels, each with its row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bgru_caru.errors import InputError
from bgru_caru.tables import open_table
from bgru_caru.tables.columns import Key, row_text, text_columns
from bgru_caru.tables.table import ReadOptions, Row, Table

_BATCH_ROWS, _BATCH_CHARACTERS = 4096, 1_000_000


@dataclass(frozen=True)
class Texts:
    """A table, and the columns of it that a model reads."""

    table: Table
    columns: list[int]
    count: int | None = None  # the rows, if that is known

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        for row in self.table:
            if row.fault:  # No row may go missing, and a shifted one would get a wrong answer.
                raise InputError(f"{self.table.where(row)} has {row.fault}. Mend it, and rerun.")
            yield row, row_text(self.table, row, self.columns)

    def batches(self) -> Iterator[tuple[list[Row], list[str]]]:
        rows, texts, size = [], [], 0
        for row, text in self:
            rows.append(row)
            texts.append(text)
            size += len(text)
            if len(rows) == _BATCH_ROWS or size >= _BATCH_CHARACTERS:
                yield rows, texts
                rows, texts, size = [], [], 0
        if rows:
            yield rows, texts

    def __str__(self) -> str:
        if self.table.columns == [""]:
            return f"Reading one text a {self.table.unit} from {self.table.name}."
        columns = " + ".join(map(self.table.title, self.columns))
        return f"Reading the text from column {columns} of {self.table.name}."


def open_texts(path: Path | None, options: ReadOptions, usual: Sequence[Key]) -> Texts:
    """A file is read through once first. That finds its faults early, and all of its columns."""
    table = open_table(path, options, usual)
    if not table.head and len(table.columns) < 2:
        table.columns[:] = table.columns or [""]
    texts = Texts(table, text_columns(table, table.head, options.text_columns, usual))
    if path is None or not path.is_file():
        return texts
    count = sum(1 for _ in texts)
    again = open_table(path, options, usual)
    again.expect(table.columns)
    return Texts(again, texts.columns, count)
