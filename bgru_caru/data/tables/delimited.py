"""CSV and its kin: which separator a file has, and its records."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bgru_caru.data.tables.table import Row

# On a tie the earlier wins: it is the less likely to stand in a text.
SEPARATORS = "\t;,|"

_ESCAPE = re.compile(r'\\(["\\])')
_SPACED_QUOTE = re.compile(' +"')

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
    reader = _reader(source, dialect)
    while True:
        try:
            cells, fault = _next_record(reader, source, dialect), None
        except StopIteration:
            return
        if cells is None or _swallowed_rows(source.taken, dialect):
            source.rewind(1)
            line = source.taken[0].rstrip("\r\n")
            if dialect.separator in ("\t", ONE_COLUMN.separator):
                cells, fault = line.split(dialect.separator), None  # These are often not quoted.
            else:
                padded = dialect.spaced or f'" {dialect.separator} "' in line
                cells = next(_reader([line], dialect._replace(spaced=padded), strict=False))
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


def _reader(lines: Iterable[str], dialect: Dialect, strict: bool = True) -> Iterator[list[str]]:
    separator, spaced = dialect
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _parsed(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None


def _next_record(
    reader: Iterator[list[str]], source: _Replay, dialect: Dialect
) -> list[str] | None:
    """None if its quotes are broken. A record that isn't standard CSV gets a second reading."""
    cells = _parsed(reader)
    line = source.taken[0]
    if '"' not in line:
        return cells
    escaped = '\\"' in (line if cells else "".join(source.taken))
    spaced = ' "' in line and dialect != ONE_COLUMN
    spaced = spaced and (cells is None or any(map(_SPACED_QUOTE.match, cells)))
    if not (escaped or spaced) or (cells and _is_standard(cells, source.taken)):
        return cells
    count, respell = source.rewind(), _with_doubled_quotes if escaped else str
    again = _parsed(
        _reader(map(respell, source), dialect._replace(spaced=dialect.spaced or spaced))
    )
    if again and _is_standard(again, map(respell, source.taken)):
        return again
    source.rewind(count)
    return cells


def _with_doubled_quotes(line: str) -> str:
    """Spark and R put a backslash before a quote within a cell."""
    return _ESCAPE.sub(lambda match: '""' if match[1] == '"' else match[1], line)


def _is_standard(cells: list[str], lines: Iterable[str]) -> bool:
    """Whether each cell that has a quote in it was itself quoted, with that quote doubled."""
    record = "".join(lines)
    return all('"' + cell.replace('"', '""') + '"' in record for cell in cells if '"' in cell)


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

    def __iter__(self) -> _Replay:
        return self

    def __next__(self) -> str:
        self.taken.append(self._again.popleft() if self._again else next(self._lines))
        return self.taken[-1]

    def rewind(self, keep: int = 0) -> int:
        """Goes to where so many of the record's lines are taken. Returns how many were."""
        count = len(self.taken)
        self._again.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]
        while len(self.taken) < keep:
            next(self)
        return count
