"""From a column of numbers or dates to numbers that grow with time."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import dateutil.parser
import numpy as np

from bgru_caru.data.tables.cells import as_number
from bgru_caru.errors import InputError

# Names the place of a column's nth value, for an error.
type Where = Callable[[int], str]

_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)(?:[/.]|-(?=\d{4}))(\d{4}|\d\d)(?!\d)(.*)")
# Without a year of four digits or a month's name, the parser would guess which number is which.
_UNMISTAKABLE = re.compile(r"\d{4}\D|(?=.*[A-Za-z]{3})(?!\d+[-/.]\d)")
# The zones that an e-mail may name (RFC 5322), in hours from UTC.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_NO_DATE = datetime(1, 1, 1)
_ADVICE = "Write each time in --time_column as in 2026-03-31 or 2026-03-31 14:05."


def read_times(values: Sequence[str], where: Where) -> np.ndarray:
    """Numbers stay as they are. Dates become seconds since 1970, in UTC if they name no zone."""
    numeric = as_number(values[0]) is not None
    day_first = _day_first(values, where)
    times = np.empty(len(values))
    for row, value in enumerate(values):
        time = as_number(value) if numeric else _seconds(value, day_first)
        if time is None:
            kind = "a number, as its first is" if numeric else "a date"
            found = f"the time {value!r:.40}, which isn't {kind}" if value else "no time"
            raise InputError(f"{where(row)} has {found}. {_ADVICE}")
        times[row] = time
    return times


def _day_first(values: Sequence[str], where: Where) -> bool:
    """A number over 12 can only be a day, and so settles the order for the whole column."""
    proofs: dict[bool, int] = {}
    doubtful = None
    for row, value in enumerate(values):
        if date := _YEAR_LAST.fullmatch(value):
            first, second = int(date[1]), int(date[2])
            if (first > 12) != (second > 12):
                proofs.setdefault(first > 12, row)
            elif first != second and first <= 12 and doubtful is None:
                doubtful = row
    if len(proofs) == 2:
        earlier, later = sorted(proofs.values())
        raise InputError(
            f"{where(later)} has the date {values[later]!r:.40}, with its day and month in another "
            f"order than {values[earlier]!r:.40}. {_ADVICE}"
        )
    if not proofs and doubtful is not None:
        raise InputError(
            f"{where(doubtful)} has the date {values[doubtful]!r:.40}, and no date shows whether "
            f"the day or the month comes first. {_ADVICE}"
        )
    return True in proofs


def _seconds(value: str, day_first: bool) -> float | None:
    try:
        moment = _moment(value, day_first)
    except ValueError, OverflowError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _moment(value: str, day_first: bool) -> datetime | None:
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        if date := _YEAR_LAST.fullmatch(value):
            month, day = (date[2], date[1]) if day_first else (date[1], date[2])
            if int(month) > 12:
                return None
            value = f"{month}/{day}/{date[3]}{date[4]}"
        elif not _UNMISTAKABLE.match(value):
            return None
    # dateutil reads GMT+2 as POSIX does, which is two hours behind. A comment may follow a zone.
    value = re.sub(r"(GMT|UTC)(?=[+-])|\(.*\)$", "", value)
    moment = dateutil.parser.parse(value, default=_NO_DATE, tzinfos=_offset)
    return moment if moment.year != _NO_DATE.year else None


def _offset(zone: str | None, seconds: int | None) -> int:
    return _ZONES.get(zone or "", 0) * 3600 if seconds is None else seconds
