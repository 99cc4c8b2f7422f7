"""Times as apps and people spell them. What could mean two things is never guessed."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from dateutil import parser

from memthru.errors import BadRequest

DateOrder = Literal["dmy", "mdy"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d{9,19}(\.\d+)?")
_TAVERN = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?(.*)")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[./年-] ?(\d\d?) ?[./月-] ?(\d\d?)(?!\d)[日.]?(.*)")
# JavaScript's GMT+0200 is east of Greenwich, and dateutil would read it the POSIX way, as west.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \([^()]*\))?$")
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_ZONES |= {"UTC": 0, "GMT": 0, "Z": 0, "z": 0, "EET": 2, "EEST": 3, "JST": 9, "KST": 9}


class Times:
    """Reads one file's times. A date such as 25/02/2024 tells how that file's 01/02/2024 is meant."""

    def __init__(self, zone: tzinfo, order: DateOrder | None = None) -> None:
        self.zone = zone
        self.order = order
        self._ambiguous: str | None = None

    def read(self, value: object, place: str = "") -> datetime | None:
        """None where there is no time; a ValueError that quotes the value where it is not one."""
        if value is None or (isinstance(value, str) and not value.strip()):
            return None
        try:
            time = self._parse(value, place)
            if 1900 <= time.year <= 2999:
                return (time if time.tzinfo else time.replace(tzinfo=self.zone)).astimezone(UTC)
        except (ValueError, ArithmeticError):
            pass
        example = "2026-03-01T09:00:00Z"
        hint = f" in {self.order} order" if self.order and _YEAR_LAST.match(str(value)) else ""
        raise ValueError(f"{str(value)[:40]!r} is not a time{hint}; write it like {example}")

    def settle(self) -> None:
        """Call after reading a whole file. Its times are right from the next pass on."""
        if self._ambiguous and self.order is None:
            raise BadRequest(
                f"{self._ambiguous} could be day/month or month/day; say which with --dates dmy or --dates mdy"
                " (?dates= in the API)",
                param="dates",
                code="bad_file",
            )

    def _parse(self, value: object, place: str) -> datetime:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError
        text = " ".join(str(value).split())
        if _NUMBER.fullmatch(text):
            return _from_epoch(float(text))
        if len(text) > 80:
            raise ValueError
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        if match := _TAVERN.fullmatch(text):
            year, month, day, hour, minute, second, milli = (int(part or 0) for part in match.groups())
            # SillyTavern itself reads these as UTC.
            return datetime(year, month, day, hour, minute, second, milli * 1000, UTC)
        if match := _YEAR_FIRST.fullmatch(text):
            return _spelled(f"{match[1]}-{match[2]:0>2}-{match[3]:0>2} {match[4].lstrip('T ,')}")
        if match := _YEAR_LAST.fullmatch(text):
            day, month = self._day_and_month(match, place)
            year = int(match[4]) + (2000 if len(match[4]) == 2 else 0)
            return _spelled(f"{year}-{month:02}-{day:02} {match[5].lstrip('T ,')}")
        if not re.search("[A-Za-z]{3}", text):
            raise ValueError
        return _spelled(text)

    def _day_and_month(self, match: re.Match[str], place: str) -> tuple[int, int]:
        first, second = int(match[1]), int(match[3])
        if self.order is None and max(first, second) > 12:
            self.order = "dmy" if first > 12 else "mdy"
        # Dates with dots put the day first wherever they are used.
        if self.order is None and first != second and match[2] != ".":
            self._ambiguous = self._ambiguous or f"{place}: {match[0]!r}"
        return (second, first) if self.order == "mdy" else (first, second)


def _from_epoch(number: float) -> datetime:
    """Seconds, or milli-, micro- or nanoseconds: no two of them give a date between 1973 and 5000."""
    while number >= 1e11:
        number /= 1000
    return _EPOCH + timedelta(seconds=number)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in _ZONES:
        raise ValueError
    return _ZONES[name] * 3600


def _spelled(text: str) -> datetime:
    """dateutil fills in what is missing, so the text is read against two defaults that must agree."""
    text = _NAMED_OFFSET.sub(r"\1", text)
    one, other = (
        parser.parse(text, default=datetime(2000 + n, n, n), tzinfos=_offset)  # noqa: DTZ001
        for n in (1, 3)
    )
    if one != other:
        raise ValueError
    return one
