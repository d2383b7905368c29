"""Reading an Excel workbook."""

import contextlib
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils.escape import unescape

from bgru_caru.errors import InputError, unknown
from bgru_caru.tables.header import split_top
from bgru_caru.tables.table import ReadOptions, Row, Table, is_filled

_MOST_UNPACKED_BYTES = 4 * 2**30
_MOST_NOTES = 15  # cells


def read_excel(path: Path, options: ReadOptions, wanted: Collection[str]) -> Table:
    """A formula gives the value that Excel last stored for it."""
    with _reading(path):
        book = _open(path)
        sheet = _choose_sheet(book, path, options.sheet)

    def rows() -> Iterator[Row]:
        with _reading(path), contextlib.closing(book):
            for number, cells in enumerate(_cells(sheet), 1):
                # Excel spells a control character as _x000D_.
                yield Row(number, [unescape(c) if isinstance(c, str) else c for c in cells])

    top = split_top(rows(), options.header, wanted)
    name = f"{path} (sheet {sheet.title!r})" if len(book.worksheets) > 1 else str(path)
    return top.table(name, "row", top.rows)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{path} isn't a readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _open(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over 4 GiB. Save it as CSV.")
    with warnings.catch_warnings(action="ignore"):  # They are about styles, which we don't read.
        return openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)


def _choose_sheet(book: Any, path: Path, name: str | None) -> Any:
    if name is not None:
        for sheet in book.worksheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        raise unknown("--sheet", name, book.sheetnames)
    sizes = {sheet: _size(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    # A few lines of notes are no rival to a table.
    filled = [sheet for sheet in sizes if sizes[sheet] > _MOST_NOTES]
    filled = filled or [sheet for sheet in sizes if sizes[sheet]]
    if len(filled) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in filled)
        raise InputError(f"{path} has data on several sheets: {titles}. Choose one with --sheet.")
    return (filled or book.worksheets)[0]


def _size(sheet: Any) -> int:
    """Its filled cells, counted only as far as it matters."""
    filled = filter(is_filled, itertools.chain.from_iterable(_cells(sheet)))
    return len(list(itertools.islice(filled, _MOST_NOTES + 1)))


def _cells(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a size that would cut rows off.
    return sheet.iter_rows(values_only=True)
