"""The formats that are lines of text: CSV and its kin, JSON, fastText's, and one text a line."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from bgru_caru.data.tables.cells import ABSENT, parse_json
from bgru_caru.data.tables.delimited import (
    ONE_COLUMN,
    Dialect,
    find_dialect,
    read_records,
    within_width,
)
from bgru_caru.data.tables.header import split_top
from bgru_caru.data.tables.names import plain
from bgru_caru.data.tables.suffixes import JSON_SUFFIXES, TABLE_SUFFIXES
from bgru_caru.data.tables.table import HEAD_ROWS, ReadOptions, Row, Table
from bgru_caru.errors import InputError
from bgru_caru.limits import TEXT_BYTES

_MOST_KEYS = 5_000
_LABEL = re.compile(r'(?<!\S)(?:__label__(\S+)|"__label__([^"]+)"(?!\S))')
_QUOTED = re.compile(r'(?s)"((?:[^"]|"")*+)"')


def read_text(
    name: str, suffix: str, lines: Iterator[str], options: ReadOptions, wanted: Collection[str]
) -> Table:
    """Goes by the suffix, or where that says nothing, by the first lines."""
    head = _head(lines)
    lines = itertools.chain(head, lines)
    filled = [line for line in head if line.strip()]
    if suffix in JSON_SUFFIXES or (filled and isinstance(_parse(filled[0]), dict)):
        return _read_json(name, lines, array=bool(filled) and filled[0].lstrip()[0] == "[")
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's way to say it
        records = read_records(itertools.islice(lines, 1, None), Dialect(declared[1]), 2)
        return _read_delimited(name, records, options, wanted)
    surely = suffix in TABLE_SUFFIXES or bool(options.text_columns) or options.header is not None
    names = {"text", *(plain(name) for name in wanted if not name.isdecimal())}
    alone = bool(filled) and plain(filled[0].strip('"\r\n')) in names  # Its commas are the texts'.
    dialect = ONE_COLUMN if alone else find_dialect(head, surely)
    if (suffix not in TABLE_SUFFIXES or dialect == ONE_COLUMN) and is_fasttext(head):
        return read_fasttext(name, lines)
    if surely or _looks_tabular(filled, dialect, names):
        return _read_delimited(name, read_records(lines, dialect), options, wanted)
    rows = (Row(number, [line.rstrip("\r\n")]) for number, line in enumerate(lines, 1))
    return Table(name, "line", [""], rows)


def _head(lines: Iterator[str]) -> list[str]:
    """The first lines, and as many more as it takes to close a quote that they leave open."""
    head = list(itertools.islice(lines, HEAD_ROWS))
    quotes, more = sum(line.count('"') for line in head), 0
    while quotes % 2 and more <= TEXT_BYTES and (line := next(lines, None)) is not None:
        head.append(line)
        quotes, more = quotes + line.count('"'), more + len(line)
    return head


def _looks_tabular(filled: list[str], dialect: Dialect, names: set[str]) -> bool:
    """Lines that may be plain texts are a table if they name a column, or if many agree."""
    if len(filled) < 2:
        return False
    rows = [row.cells for row in read_records(filled, dialect)]
    if names & set(map(plain, rows[0])):
        return True
    agreeing = sum(len(cells) == len(rows[-1]) for cells in rows) >= 0.8 * len(rows)
    return dialect != ONE_COLUMN and agreeing and (len(rows) >= 5 or dialect.separator == "\t")


def _read_delimited(
    name: str, records: Iterator[Row], options: ReadOptions, wanted: Collection[str]
) -> Table:
    top = split_top(records, options.header, wanted)
    return top.table(name, "line", within_width(top.rows, len(top.columns)))


def _read_json(name: str, lines: Iterable[str], array: bool) -> Table:
    columns: list[str] = []

    def row(number: int, value: Any) -> Row:
        if value is ABSENT:
            return Row(number, [], blank=True)
        if type(value) is str:
            value = {"text": value}
        if not isinstance(value, dict):
            return Row(number, [], "something other than one whole JSON object")
        known = set(columns)
        columns.extend(key for key in value if key not in known)
        if len(columns) > _MOST_KEYS:
            raise InputError(f"{name} has over {_MOST_KEYS:,} different keys. Keep those you need.")
        return Row(number, [value.get(key, ABSENT) for key in columns])

    values: Any
    if not array:
        values = (_parse(line) if line.strip() else ABSENT for line in lines)
    elif not isinstance(values := _parse("".join(lines)), list):
        raise InputError(f"{name} isn't valid JSON. Save one object a line, or a list of objects.")
    rows = itertools.starmap(row, enumerate(values, 1))
    return Table(name, "item" if array else "line", columns, rows, records=True)


def _parse(text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError, RecursionError:
        return None


def is_fasttext(lines: Iterable[str]) -> bool:
    labelled = [row.cells[0] is not None for row in _rows(lines) if any(row.cells)]
    return sum(labelled) > len(labelled) / 2


def read_fasttext(name: str, lines: Iterable[str]) -> Table:
    return Table(name, "line", ["label", "text"], _rows(lines))


def _rows(lines: Iterable[str]) -> Iterator[Row]:
    """Such files are often written as CSV, which quotes a whole line, or each of its parts."""
    for record in read_records(lines, ONE_COLUMN):
        line = ONE_COLUMN.separator.join(record.cells)
        found, text = _LABEL.findall(line), _LABEL.sub("", line).strip()
        if any(quoted for _, quoted in found) and (inside := _QUOTED.fullmatch(text)):
            text = inside[1].replace('""', '"')
        yield Row(record.place, [[bare or quoted for bare, quoted in found] or None, text])
