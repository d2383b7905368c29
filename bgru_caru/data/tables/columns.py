"""Which columns hold the text, and which the label."""

import re
import statistics
from collections.abc import Collection, Mapping, Sequence

from bgru_caru.data.tables.cells import Formula, content
from bgru_caru.data.tables.label_lists import parse_collection
from bgru_caru.data.tables.names import (
    ADDED_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    is_nameless,
    last_word,
    plain,
)
from bgru_caru.data.tables.table import Row, Table
from bgru_caru.errors import InputError
from bgru_caru.limits import check_size

# A column as a model remembers it: by name, or by number from 1.
type Key = str | int

_NAME = re.compile(r"(?i)[a-z_]{1,20}\d?|.{0,20} (text|label)")
_DATE = re.compile(r".*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d:\d\d).*")
UNCALCULATED = "a formula with no stored value; open the workbook and save it"
# The letters of scripts that have no spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = re.compile(f"[{UNSPACED}]{{2}}")


def row_columns(
    table: Table, asked: Mapping[str, str], may_lack: bool, usual: Sequence[Key]
) -> dict[str, int]:
    """The one column that each flag names.

    Args:
        may_lack: The flags were given for another file, whose text and label were in `usual`.
    """
    others = {i for key in usual if isinstance(key, str) for i in _find(table, key)}
    return {
        flag: _one(table, key, flag)
        for flag, key in asked.items()
        if not may_lack or set(_named_or_numbered(table, key)) - others
    }


def text_columns(
    table: Table,
    rows: Sequence[Row],
    asked: Sequence[str],
    usual: Sequence[Key] = (),
    taken: Collection[int] = (),
) -> list[int]:
    """The columns that were asked for; else those that the model knows; else the evident one."""
    if asked:
        return _resolve(table, asked, "--text_column")
    values = _without_strays(table, _filled_columns(table, rows, taken), len(rows))
    if len(table.columns) == 1 or (len(values) == 1 and not any(table.columns)):
        return list(values) or [0]
    prose = [column for column in values if _is_prose(values[column])]
    found = _recall(table, usual, taken)
    # A number says little: another file may have another layout.
    if found and (isinstance(usual[0], str) or not prose or set(found) & set(prose)):
        return found
    named = [i for i, name in enumerate(table.columns) if plain(name) in TEXT_NAMES[0]]
    named = [i for i in named if i not in taken]
    if len(usual) > 1 or (usual and isinstance(usual[0], str) and any(table.columns) and not named):
        lacking = f"lacks the text column{'s' * (len(usual) > 1)} {', '.join(map(repr, usual))}"
        raise _unsure(table, lacking + " of the training file", "--text_column")
    if len(named) == 1:
        return named
    lengths = {column: statistics.fmean(map(len, values[column])) for column in values}
    if not prose and len(values) == 2:  # The texts are single words, or often repeated.
        fewer, more = sorted(values, key=lambda column: len(set(values[column])))
        prose = [more] if lengths[more] > lengths[fewer] else []
    hinted = [i for i in prose or values if last_word(table.columns[i]) in set().union(*TEXT_NAMES)]
    if len(hinted) == 1 and hinted[0] == max(prose or hinted, key=lengths.__getitem__):
        return hinted
    if len(prose) == 1:
        return prose
    problem = "has several columns that could be the text" if prose else "has no evident text"
    raise _unsure(table, problem, "--text_column", " To join several, list them: 2,3.")


def label_columns(
    table: Table,
    rows: Sequence[Row],
    asked: Sequence[str],
    texts: Sequence[int],
    usual: Sequence[Key] = (),
    taken: Collection[int] = (),
) -> list[int]:
    if asked:
        columns = _resolve(table, asked, "--label_column")
        if both := set(columns) & set(texts):
            raise _unsure(table, f"has {table.title(min(both))} as its text too", "--label_column")
        return columns
    if found := _recall(table, usual, [*texts, *taken]):
        return found
    filled = _filled_columns(table, rows, [*texts, *taken])
    values = _without_strays(table, filled, len(rows))
    repeating = [
        column
        for column, cells in filled.items()
        if 2 <= len(set(cells)) <= len(cells) / 2 and not all(map(_DATE.fullmatch, cells[:100]))
    ]
    for candidates in (
        [i for i in values if plain(table.columns[i]) in LABEL_NAMES[0]],
        [i for i in values if last_word(table.columns[i]) in set().union(*LABEL_NAMES)],
        [i for i in repeating if i in values],
        repeating,  # Someone may have labelled a few rows, in a column with no name.
        list(values),
    ):
        if len(candidates) == 1:
            return candidates
        if candidates:
            break
    if not values:
        raise InputError(
            f"{table.name} has texts but no labels. Put each label in a second column, after a "
            "comma, a semicolon, a tab or a bar."
        )
    advice = " For a column of 0 and 1 for each label, list them: 2,3,4."
    raise _unsure(table, "has several columns that could be the label", "--label_column", advice)


def column_keys(table: Table, columns: Sequence[int]) -> list[Key]:
    """Numbers stand for names that could be a row of data taken for a header: keys get shipped."""
    names = [table.columns[column] for column in columns]
    if all(names) and (table.doubtful_header is None or all(map(_NAME.fullmatch, names))):
        return list(names)
    return [column + 1 for column in columns]


def row_text(table: Table, row: Row, columns: Sequence[int]) -> str:
    """Raises if it is over the limit."""
    text = joined_text(row, columns)
    check_size(text, table.where(row))
    return text


def joined_text(row: Row, columns: Sequence[int]) -> str:
    """Joins the cells as paragraphs."""
    return "\n\n".join(filter(None, (content(row.cells[i]) for i in columns if i < len(row.cells))))


def no_text_reason(row: Row, columns: Sequence[int]) -> str:
    return UNCALCULATED if has_formula(row, columns) else "no text"


def has_formula(row: Row, columns: Sequence[int]) -> bool:
    return any(isinstance(row.cells[i], Formula) for i in columns if i < len(row.cells))


def is_stray(name: str, filled: int, rows: int) -> bool:
    """A few cells in a column with no name are notes, or have spilled over from another."""
    return is_nameless(name) and filled < rows / 5


def _resolve(table: Table, asked: Sequence[str], flag: str) -> list[int]:
    keys = (key for each in asked for key in ([each] if _find(table, each) else each.split(",")))
    return list(dict.fromkeys(_one(table, key, flag) for key in keys))


def _one(table: Table, key: str, flag: str) -> int:
    matches = _named_or_numbered(table, key)
    if len(matches) != 1:
        raise _unsure(table, f"has {len(matches) or 'no'} columns called {key!r}", flag)
    return matches[0]


def _named_or_numbered(table: Table, key: str) -> list[int]:
    return _find(table, key) or _find(table, int(key) if key.strip().isdecimal() else 0)


def _recall(table: Table, keys: Sequence[Key], taken: Collection[int]) -> list[int]:
    matches = [[i for i in _find(table, key) if i not in taken] for key in keys]
    return [match[0] for match in matches] if all(len(match) == 1 for match in matches) else []


def _find(table: Table, key: Key) -> list[int]:
    if isinstance(key, int):
        return [key - 1] if 1 <= key <= len(table.columns) else []
    names = list(enumerate(table.columns))
    exact = [i for i, name in names if name and name == key]
    return exact or [i for i, name in names if name and plain(name) == plain(key)]


def _filled_columns(
    table: Table, rows: Sequence[Row], taken: Collection[int]
) -> dict[int, list[str]]:
    # A suggestion is never taken for the label, nor its evidence for the text.
    added = ADDED_NAMES if "suggested_label" in table.columns else ()
    names = (name.removeprefix("new_") for name in table.columns)
    free = (i for i, name in enumerate(names) if i not in taken and name not in added)
    return {i: cells for i in free if (cells := table.values(i, rows))}


def _without_strays(table: Table, filled: dict[int, list[str]], rows: int) -> dict[int, list[str]]:
    solid = [i for i in filled if not is_stray(table.columns[i], len(filled[i]), rows)]
    return {i: filled[i] for i in solid} or filled


def _is_prose(cells: list[str]) -> bool:
    """Mostly different, and mostly words: not a label, a list, an id, a number or a date."""
    if all(parse_collection(cell) is not None for cell in cells[:20]):
        return False
    sample = [cell[:200] for cell in cells[:: len(cells) // 500 + 1]]
    wordy = sum(
        (len(cell.split()) > 1 or bool(_UNSPACED.search(cell)))
        and sum(map(str.isdigit, cell)) < len(cell) / 4
        for cell in sample
    )
    long = statistics.fmean(map(len, sample)) > 40
    return wordy > len(sample) / 2 and (long or len(set(sample)) > len(sample) / 2)


def _unsure(table: Table, problem: str, flag: str, advice: str = "") -> InputError:
    examples = [
        f"  {table.title(i)}: {next(iter(table.values(i, table.head)), '')!r:.50}"
        for i in range(min(len(table.columns), 60))
    ]
    lead = f"{table.name} {problem}. Name one with {flag}, by its name or number.{advice}"
    return InputError("\n".join([lead, *examples]))
