"""Text for a terminal, which must take nothing in a user's text for a command."""

import re
import sys
from collections.abc import Sequence

WORSE = 3  # the exit status for a regression
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def say(*lines: object) -> None:
    """Progress, on stderr."""
    for line in lines:
        print(printable(str(line)), file=sys.stderr, flush=True)


def show(*lines: object) -> None:
    """Results, on stdout."""
    for line in lines:
        print(printable(str(line)))


def format_table(rows: Sequence[Sequence[object]], names: int = 1) -> str:
    """So many first columns are set to the left, and the others to the right."""
    cells = [[" ".join(printable(str(cell)).split())[:60] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < names else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )
