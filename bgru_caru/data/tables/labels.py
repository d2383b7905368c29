"""From cells to labels: one for each row, or a set for each."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from bgru_caru.data.tables.cells import Formatted, Numeral, as_text, content, is_filled
from bgru_caru.data.tables.label_lists import parse_collections
from bgru_caru.data.tables.label_separators import NO_SEPARATOR, find_separator
from bgru_caru.data.tables.label_spellings import check_case, choose_spellings, label_key
from bgru_caru.data.tables.label_vectors import ticked_keys, ticked_places
from bgru_caru.data.tables.table import Row, Table
from bgru_caru.errors import InputError

__all__ = ["NO_SEPARATOR", "LabelColumns", "Labels"]

# A cell's text, or the names of the columns that a row has ticked.
type Cell = str | tuple[str, ...]

_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}


class Labels(NamedTuple):
    of_cell: dict[Cell, Cell]  # each cell's label or labels
    reasons: dict[Cell, str]  # why the other cells have none
    spelled: dict[str, str]  # what each spelling was read as
    separator: str


class LabelColumns:
    """Takes each row's cell, and then says what the cells mean, which only all of them can show.

    Args:
        known, multi_label: The labels of the training rows, if this file goes with those.
    """

    def __init__(
        self, table: Table, columns: Sequence[int], known: Collection[str], multi_label: bool | None
    ) -> None:
        self._table, self._columns = table, columns
        self._known, self._multi_label = set(known), multi_label
        self._counts: Counter[Cell] = Counter()
        self._first_places: dict[Cell, int | str] = {}
        self._bare_numbers: dict[str, str] = {}  # such as 7 for 007, and 4.5 for 4.50

    def take(self, row: Row) -> Cell:
        cells = [row.cells[i] if i < len(row.cells) else None for i in self._columns]
        cell = self._ticked(row, cells) if len(cells) > 1 else self._name(cells[0])
        self._counts[cell] += 1
        self._first_places.setdefault(cell, row.place)
        return cell

    def read(self, separator: str | None, merge: bool | None) -> Labels:
        parts, separator, says_none = self._split(separator)
        spelled = self._spellings(parts, merge)
        names = {cell: tuple(sorted({spelled[name] for name in parts[cell]})) for cell in parts}
        multi_label = self._multi_label
        if multi_label is None:
            several = any(len(each) > 1 for each in names.values())
            multi_label = several or says_none or len(self._columns) > 1
        labels = Labels({}, {}, spelled, separator)
        for cell in self._counts:
            # An empty cell may not have been looked at. An empty list says that no label applies.
            if cell not in names or not (names[cell] or multi_label):
                labels.reasons[cell] = "no label"
            elif len(names[cell]) > 1 and not multi_label:
                labels.reasons[cell] = "several labels, where the training rows have one"
            else:
                labels.of_cell[cell] = names[cell] if multi_label else names[cell][0]
        return labels

    def _split(self, separator: str | None) -> tuple[dict[Cell, list[str]], str, bool]:
        """Returns each cell's labels, the separator, and whether some row has 0 for every label."""
        texts = [cell for cell in self._counts if isinstance(cell, str) and cell]
        parsed = parse_collections([text for text in texts if text not in self._known])
        if not parsed and set(texts) <= self._known:
            separator = separator or NO_SEPARATOR
        plain = [text for text in texts if text not in parsed]
        separator = separator or find_separator(plain, self._multi_label, self._where)
        lists = {
            text: [text] if separator == NO_SEPARATOR else text.split(separator) for text in plain
        }
        objects = {}
        for text, value in parsed.items():
            if isinstance(value, list):
                lists[text] = [self._item(item, text) for item in value]
            elif value:
                objects[text] = value
            elif not any(isinstance(other, dict) and other for other in parsed.values()):
                lists[text] = []  # Among sets, {} is the empty set.
        lists = {text: list(filter(None, map(content, items))) for text, items in lists.items()}
        ticks = ticked_places(lists, self._where)
        ticks |= {text: ticked_keys(each, text, self._where) for text, each in objects.items()}
        for text in objects:
            if not ticks[text] and None in objects[text].values():
                del ticks[text]  # Null doesn't say that a label is absent.
        if len(keys := set().union(*objects.values())) == 1 and not self._multi_label:
            ticks |= {text: [f"not {min(keys)}"] for text in objects if ticks.get(text) == []}
        parts: dict[Cell, list[str]] = {c: list(c) for c in self._counts if isinstance(c, tuple)}
        for text, names in (lists | ticks).items():
            parts[text] = [name.encode(errors="replace").decode() for name in names]
        return parts, separator, not all(ticks.values())

    def _spellings(self, parts: dict[Cell, list[str]], merge: bool | None) -> dict[str, str]:
        counts: Counter[str] = Counter()
        for cell, names in parts.items():
            counts.update(dict.fromkeys(names, self._counts[cell]))
        if merge is False:
            return {name: name for name in counts}
        if merge is None and self._multi_label is None:
            check_case(counts, self._known, self._table.name)
        spelled = choose_spellings(counts, self._known)
        for name, bare in self._bare_numbers.items():
            # The training file may have had the same numbers in another format.
            if name in spelled and name not in self._known and bare in self._known - counts.keys():
                spelled[name] = bare
        return spelled

    def _name(self, cell: Any) -> str:
        name = content(cell)
        if isinstance(cell, Numeral | Formatted):
            number = cell.number if isinstance(cell, Formatted) else float(cell)
            name = re.sub(r"^(-?(0|[1-9]\d*))\.0+$", r"\1", name)
            self._bare_numbers[name] = as_text(number)
        return name

    def _item(self, item: Any, cell: str) -> str:
        if isinstance(item, list | tuple | dict) and as_text(item) not in self._known:
            raise InputError(
                f"{self._where(cell)} has a list of lists or objects for its label: {cell:.60}. "
                "Put the labels' names in a column of their own, and name it with --label_column."
            )
        return self._name(item)

    def _ticked(self, row: Row, cells: list[Any]) -> Cell:
        """The names of the columns that say yes. A row with a sheet's error has no label."""
        labels = []
        for column, cell in zip(self._columns, cells, strict=True):
            value = label_key(content(cell))
            if is_filled(cell) and not value:
                return ""
            if value in _YES:
                labels.append(self._table.columns[column] or str(column + 1))
            elif value not in _NO:
                raise InputError(
                    f"{self._table.where(row)} has {value!r:.40} in column "
                    f"{self._table.title(column)}. Several label columns must each hold 0 or 1. "
                    "Name only one with --label_column."
                )
        return tuple(labels)

    def _where(self, cell: str) -> str:
        return self._table.where(Row(self._first_places[cell], []))
