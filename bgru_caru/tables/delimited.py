"""CSV and its kin: which separator a file has, and its records."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bgru_caru.tables.table import Row

# On a tie the earlier wins: it is the less likely to stand in a text.
SEPARATORS = "\t;,|"

csv.field_size_limit(max(csv.field_size_limit(), 2**27))


class Dialect(NamedTuple):
    separator: str
    spaced: bool = False  # typed with a space after each separator


# No text has this separator, so a record is one cell, which may still be quoted.
ONE_COLUMN = Dialect("\x1f")


def find_dialect(head: list[str], surely_a_table: bool) -> Dialect:
    """The separator that gives the most records the same number of cells."""
    best, best_share = ONE_COLUMN, 0.0
    for dialect in (Dialect(mark, spaced) for mark in SEPARATORS for spaced in (False, True)):
        rows = [row.cells for row in read_records(head, dialect) if any(row.cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        share = max(widths.values()) / len(rows)
        # Prose has commas too, but it puts a space after them.
        tight = sum(any(cell[:1] != " " for cell in cells[1:]) for cells in rows) / len(rows)
        typed = surely_a_table and share >= 0.9 and len(rows) >= 5 and len(rows[0]) > 1
        if share > best_share and (typed or (tight >= 0.5 and not dialect.spaced)):
            best, best_share = dialect, share
    return best


def read_records(lines: Iterable[str], dialect: Dialect, first_line: int = 1) -> Iterator[Row]:
    """Yields every record. A stray quote spoils its own line at most, and never those after it."""
    source = _Replay(lines)
    options = {"delimiter": dialect.separator, "skipinitialspace": dialect.spaced}
    reader = csv.reader(source, strict=True, **options)  # type: ignore[arg-type]
    while True:
        try:
            cells, fault = next(reader), None
            well_quoted = not _swallowed_rows(source.taken, dialect)
        except StopIteration:
            return
        except csv.Error:
            well_quoted = False
        if not well_quoted:
            line = source.keep_first().rstrip("\r\n")
            if dialect.separator in ("\t", ONE_COLUMN.separator):
                cells, fault = line.split(dialect.separator), None  # These are often not quoted.
            else:
                cells = next(csv.reader([line], **options))  # type: ignore[arg-type]
                fault = "a quote that is never closed" if line.count('"') % 2 else None
        yield Row(first_line, cells, fault)
        first_line += len(source.taken)
        source.taken = []


def within_width(rows: Iterable[Row], width: int) -> Iterator[Row]:
    """Marks the rows with data past the last column. Their other cells may have shifted."""
    for row in rows:
        if len(row.cells) > width:
            fault = "data past the last column (a separator outside quotes, or a nameless column)"
            spilled = any(cell.strip() for cell in row.cells[width:])
            row = Row(row.place, row.cells[:width], fault if spilled else row.fault)
        yield row


def _swallowed_rows(lines: list[str], dialect: Dialect) -> bool:
    """Whether two stray quotes have made one record of lines that each have their own tabs."""
    if len(lines) < 2 or dialect.separator != "\t":
        return False
    return len({line.count("\t") for line in lines}) == 1 and "\t" in lines[0]


class _Replay:
    """Lines that can be handed back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.taken: list[str] = []
        self._lines = iter(lines)
        self._again: deque[str] = deque()

    def __iter__(self) -> "_Replay":
        return self

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._lines))
        return self.taken[-1]

    def keep_first(self) -> str:
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0]
