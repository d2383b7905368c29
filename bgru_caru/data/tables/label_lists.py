"""Lists and objects of labels as JSON, Python, NumPy, R and databases print them into a cell."""

import ast
import csv
import re
import warnings
from collections.abc import Collection
from typing import Any

from bgru_caru.data.tables.cells import parse_json

_LONGEST = 200_000
_CALL = re.compile(r"(?s)(array|list|set|frozenset|c|character)\((.*?)(?:,\s*dtype=[^,]*)?\)")
_ITEM = re.compile(
    r"""np\.\w+(?=\()|(?P<item>[bu]?'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+)"""
    r"""(?P<gap>\s+(?=['"\w.+-]))?"""
)
_WORDS = {"nan": "None", "np.True_": "True", "np.False_": "False", "true": "True", "false": "False"}


def parse_collections(cells: Collection[str]) -> dict[str, list[Any] | dict[Any, Any]]:
    """The cells that are lists or objects. No code is evaluated."""
    parsed = {cell: value for cell in cells if (value := parse_collection(cell)) is not None}
    # Spark prints [a, b] and PostgreSQL {a,b}. Only a whole column tells those from [deleted].
    bracketed = all(cell[:1] + cell[-1:] in ("[]", "{}", "") for cell in cells)
    if bracketed and any("," in cell for cell in cells):
        for cell in filter(None, set(cells) - parsed.keys()):
            parsed[cell] = next(csv.reader([" ".join(cell[1:-1].split())], skipinitialspace=True))
    return parsed


def parse_collection(text: str) -> list[Any] | dict[Any, Any] | None:
    if not text.endswith(("]", "}", ")")) or len(text) > _LONGEST:
        return None
    if call := _CALL.fullmatch(text):
        if call[1] == "character":  # R's empty list
            return [] if call[2] == "0" else None
        text = f"[{call[2]}]" if call[1] == "c" else call[2] or "[]"
    if not text.startswith(("[", "{", "(")):
        return None
    for parse in (parse_json, _parse_python):
        try:
            value = parse(text)
        except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
            continue
        if isinstance(value, list | tuple | set):
            return list(value)
        return value if isinstance(value, dict) else None
    return None


def _parse_python(text: str) -> Any:
    """NumPy names each item's type, or puts no commas, so that Python would join the strings."""

    def as_python(match: re.Match[str]) -> str:
        item = match["item"] or ""
        return _WORDS.get(item, item) + ("," if match["gap"] else "")

    with warnings.catch_warnings(action="ignore"):  # They are about backslashes.
        return ast.literal_eval(_ITEM.sub(as_python, text))
