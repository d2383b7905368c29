"""What every reader returns, whatever the file's format."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bgru_caru.data.tables.cells import ABSENT, as_text, is_filled

# A file's layout is decided from so many of its first rows.
HEAD_ROWS = 1000
HEADER_AGAIN = "the header again"


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about a file. The rest is found from the file itself."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    group_column: str | None = None
    time_column: str | None = None
    weight_column: str | None = None
    merge_labels: bool | None = None

    @property
    def row_columns(self) -> dict[str, str]:
        """The columns that say more about a row than its text and label, by their flags."""
        asked = {
            "--group_column": self.group_column,
            "--time_column": self.time_column,
            "--weight_column": self.weight_column,
        }
        return {flag: name for flag, name in asked.items() if name}


class Row(NamedTuple):
    place: int | str  # its first line, its row number, or its file's name
    cells: list[Any]
    fault: str | None = None  # why its cells can't be trusted
    blank: bool = False  # a line that its format says is no row, however few columns there are


class Table:
    """Rows that can be read once.

    Empty rows and repeated headers are skipped, unless there is only one column.

    Attributes:
        columns: The names, with "" for none. It grows when a row brings a further column.
        headings: The header's cells, with the spaces around them.
        records: Whether its format, like JSON and Parquet, has no rows that are mere layout.
        unit: What a row's place is: "line", "row" or "file".
        skipped: For each reason, the places of the rows that were left out.
        doubtful_header: The header's place, if it has no name that we know and so could be data.
        needed: If a caller sets it, a Parquet file gives None for the cells of the other columns.
    """

    doubtful_header: int | str | None = None
    needed: Collection[int] | None = None

    def __init__(
        self, name: str, unit: str, columns: list[str], rows: Iterable[Row], records: bool = False
    ) -> None:
        self.name = name
        self.records = records
        self.headings: list[str] = []
        self.unit = unit
        self.columns = columns
        self.skipped: dict[str, list[int | str]] = {}
        self._rows = iter(rows)
        self.head = list(itertools.islice(self._rows, HEAD_ROWS))
        for row in self.head:
            self._fit(row)

    def __iter__(self) -> Iterator[Row]:
        return self._sifted(keep_all=False)

    def every_record(self) -> Iterator[Row]:
        """For a caller that must answer each row: an empty record still has its place."""
        return self._sifted(keep_all=self.records)

    def written_columns(self) -> list[str]:
        """The columns' names as the file spells them, for a copy of it."""
        return [*self.headings, *self.columns[len(self.headings) :]]

    def expect(self, columns: list[str]) -> None:
        """Takes the columns that an earlier reading found in later rows."""
        self.columns += columns[len(self.columns) :]

    def skip(self, place: int | str, reason: str) -> None:
        self.skipped.setdefault(reason, []).append(place)

    def notes(self) -> list[str]:
        """What became of the rows that aren't data."""
        where = f"{self.unit.capitalize()} {self.doubtful_header}"
        doubt = f"{where} was taken for the header. If it is data, pass --noheader."
        return [doubt] * (self.doubtful_header is not None) + [
            f"Left out {len(places):,} ({reason}): {list_places(self.unit, places)}."
            for reason, places in self.skipped.items()
        ]

    def where(self, row: Row) -> str:
        return f"{self.unit.capitalize()} {row.place} of {self.name}"

    def title(self, column: int) -> str:
        name = self.columns[column]
        return f"{column + 1} ({name!r:.60})" if name else str(column + 1)

    def values(self, column: int, rows: Iterable[Row]) -> list[str]:
        """The cells of a column that aren't blank."""
        cells = (row.cells[column] for row in rows if column < len(row.cells) and not row.fault)
        return [text for cell in cells if (text := as_text(cell).strip())]

    def _sifted(self, keep_all: bool) -> Iterator[Row]:
        header = [name.casefold() for name in self.columns]
        for row in itertools.chain(self.head, self._rows):
            self._fit(row)
            if row.blank:
                self.skip(row.place, "empty")
            elif keep_all or len(header) < 2 or row.fault:
                yield row
            elif not any(map(is_filled, row.cells)):
                self.skip(row.place, "empty")
            elif any(header) and all(map(_same, row.cells, header, strict=False)):
                self.skip(row.place, HEADER_AGAIN)
            else:
                yield row

    def _fit(self, row: Row) -> None:
        if len(row.cells) != len(self.columns):
            self.columns += [""] * (len(row.cells) - len(self.columns))
            row.cells.extend([ABSENT] * (len(self.columns) - len(row.cells)))


def list_places(unit: str, places: list[int | str], most: int = 8) -> str:
    """Such as "lines 4, 9 and 120 more"."""
    more = f" and {len(places) - most:,} more" if len(places) > most else ""
    return f"{unit}{'s' * (len(places) > 1)} {', '.join(map(str, places[:most]))}{more}"


def _same(cell: Any, name: str) -> bool:
    return as_text(cell).strip().casefold() == name
