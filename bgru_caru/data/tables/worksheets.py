"""A workbook's cells, with what openpyxl's own reading would lose of them."""

import functools
import re
import warnings
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import (
    BUILTIN_FORMATS_MAX_SIZE,
    is_date_format,
    is_datetime,
    is_timedelta_format,
)
from openpyxl.utils.datetime import WINDOWS_EPOCH, from_excel, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from bgru_caru.data.tables.cells import Formatted, Formula, Numeral, SheetError

_LITERAL = r'"[^"]*"|\\.|[-() +/]'
_CODE = re.compile(rf"(?:{_LITERAL}|0)+")
# A locale, a colour, or a space as wide as some character.
_DECORATION = re.compile(r"^(\[(\$-\w+|[A-Za-z]+\d*)\])+|_.$")
_DECIMALS = re.compile(r"(0+)\.(0+)")


def open_workbook(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # They are about how it looks.
        reader = _Reader(path, read_only=True, keep_links=False)
        reader.read()
    return reader.wb


def sheet_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Each row's number and cells. The size that a sheet states is ignored: it may be wrong."""
    last = 0
    with sheet._get_source() as source:
        for number, found in _Parser(source, sheet).parse():
            yield from ((empty, []) for empty in range(last + 1, number))
            cells = [None] * max((cell["column"] for cell in found), default=0)
            for cell in found:
                cells[cell["column"] - 1] = cell["value"]
            yield number, cells
            last = number


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """openpyxl deletes each "x005F_", after which the text _x0041_ looks like an escaped A."""
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()


class _Parser(WorkSheetParser):
    """openpyxl gives the formulas or their values, and we need a formula where it has no value."""

    def __init__(self, source: Any, sheet: Any) -> None:
        super().__init__(source, sheet._shared_strings, data_only=True)
        self._sheet = sheet
        self._formats: dict[int, tuple[str, int]] = {}

    def parse_cell(self, element: Element) -> dict[str, Any]:
        cell = super().parse_cell(element)
        value, kind = cell["value"], cell["data_type"]
        if value is None:
            empty_text = kind == "str" and element.find(VALUE_TAG) is not None
            if element.find(FORMULA_TAG) is not None and not empty_text:
                formula = self.parse_formula(element)
                cell["value"] = Formula(getattr(formula, "text", formula))
        elif kind == "s":
            cell["value"] = unescape(value)  # Excel spells a control character as _x000D_.
        elif kind == "e":
            cell["value"] = SheetError(value)
        elif kind == "n":
            cell["value"] = self._formatted(value, cell["style_id"])
        return cell

    def _formatted(self, number: float, style: int) -> Any:
        if style not in self._formats:
            styled = ReadOnlyCell(self._sheet, 1, 1, None, style_id=style)
            self._formats[style] = styled.number_format, styled.style_array.numFmtId
        (code, index), epoch = self._formats[style], self._sheet.parent.epoch
        if not index and abs(number) < 1e15:  # A longer bare number would be written as text.
            return number
        value = reading(code, epoch)(number)
        if epoch != WINDOWS_EPOCH and isinstance(value, date):  # Macs once counted from 1904.
            number = to_excel(value)
        # A built-in format follows the reader's locale, which its code wouldn't.
        return Formatted(number, index if index < BUILTIN_FORMATS_MAX_SIZE else code, value)


@functools.lru_cache(maxsize=1024)
def reading(number_format: str, epoch: datetime) -> Callable[[float], Any]:
    """A format may add digits to a number, but never rounds one off: that would lose data."""
    if is_date_format(number_format):
        span, day = is_timedelta_format(number_format), is_datetime(number_format.lower()) == "date"
        return functools.partial(_moment, epoch, span, day)
    positive = _DECORATION.sub("", number_format.split(";")[0])
    if decimals := _DECIMALS.fullmatch(positive):
        return functools.partial(_with_decimals, len(decimals[1]), len(decimals[2]))
    # One zero with a unit or a currency is an amount, and no code.
    if (
        _CODE.fullmatch(positive)
        and (marks := re.findall(f"{_LITERAL}|0", positive)).count("0") > 1
    ):
        return functools.partial(_code, marks)
    return lambda number: number


def _moment(epoch: datetime, span: bool, day: bool, number: float) -> Any:
    try:
        moment = from_excel(number, epoch, span)
    except OverflowError, ValueError:
        return number
    midnight = isinstance(moment, datetime) and moment.time() == time()
    return moment.date() if day and midnight else moment


def _with_decimals(before: int, after: int, number: float) -> Any:
    text = f"{number:0{before + 1 + after}.{after}f}"
    if float(text) != number:
        return number
    return Numeral(text) if before == 1 else text


def _code(marks: list[str], number: float) -> Any:
    """Each 0 takes a digit, from the right, and the first takes all that are left."""
    if number < 0 or number % 1:
        return number
    places = marks.count("0")
    digits = f"{int(number):0{places}}"
    parts = iter([digits[: 1 - places], *digits[1 - places :]])
    return "".join(next(parts) if m == "0" else m.removeprefix("\\").strip('"') for m in marks)
