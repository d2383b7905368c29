"""Writing rows as CSV, JSON Lines or Excel, so that text stays text."""

import csv
import itertools
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from bgru_caru.errors import InputError
from bgru_caru.tables.table import ABSENT, as_text, is_filled

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?([eE][+-]?\d+)?")
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_576, 32_767


def write_csv(file: TextIO, columns: list[str], rows: Iterable[list[Any]], separator: str) -> int:
    """Returns how many cells got a leading ', without which a spreadsheet would run them."""
    escaped = 0

    def inert(cell: Any) -> str:
        nonlocal escaped
        text = as_text(cell)
        if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            escaped += 1
            return "'" + text
        return text

    # The writer quotes the characters of its line ending, and a lone CR must be among them.
    writer = csv.writer(_LineFeeds(file), delimiter=separator)
    writer.writerow(map(inert, columns))
    writer.writerows(map(inert, row) for row in rows)
    return escaped


def write_json_lines(file: TextIO, columns: list[str], rows: Iterable[list[Any]]) -> None:
    keys = distinct_names(columns)
    for row in rows:
        values = {
            key: None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for key, name, cell in zip(keys, columns, row, strict=True)
            if cell is not ABSENT and (name or is_filled(cell))
        }
        line = json.dumps(values, ensure_ascii=False, default=as_text)
        # Some readers end a line at these.
        print(re.sub("[\x85\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", line), file=file)


def write_excel(path: Path, columns: list[str], rows: Iterable[list[Any]]) -> None:
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(itertools.chain([columns], rows)):
                _write_excel_row(sheet, number, row)
    except xlsxwriter.exceptions.FileCreateError as error:  # Such as a full disk.
        raise OSError(str(error)) from error


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Names a nameless column, and the second of one name, by its number."""
    names: list[str] = []
    for number, name in enumerate(columns, 1):
        if not name or name in names:
            name = f"{name or 'column'}_{number}"
            while name in columns:
                name += "_"
        names.append(name)
    return names


def _write_excel_row(sheet: Any, number: int, row: Sequence[Any]) -> None:
    if number >= _EXCEL_ROWS:
        raise InputError(f"Excel holds only {_EXCEL_ROWS:,} rows. Write .csv or .jsonl.")
    for column, cell in enumerate(row):
        # Excel keeps 15 digits of a number.
        if type(cell) in (int, float) and abs(cell) < 1e15:
            sheet.write_number(number, column, cell)
        elif len(text := as_text(cell)) > _EXCEL_CHARACTERS:
            raise InputError(
                f"Row {number} has a cell of {len(text):,} characters, and Excel holds only "
                f"{_EXCEL_CHARACTERS:,}. Write .csv or .jsonl."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a string into the sheet as XML.
            sheet.write_rich_string(number, column, text[:1], text[1:2], text[2:])
        elif text:
            sheet.write_string(number, column, text.encode(errors="backslashreplace").decode())


class _LineFeeds:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, record: str) -> int:
        return self._file.write(record.removesuffix("\r\n") + "\n")
