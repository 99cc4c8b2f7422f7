"""The days that words such as "last night", "next Friday" or "3 March" stand for, in any language."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

from memthru.text.date_phrases import Phrase, Tense, names, phrases

Unit = Literal["day", "weekend", "week", "month", "season", "year"]

CALENDAR_WORDS = names("en", "month", "weekday")
"""The English names of the months and of the days of the week."""

_UNITS: dict[str, Unit] = {
    "day": "day",
    "weekend": "weekend",
    "week": "week",
    "month": "month",
    "year": "year",
}
_DAYS_IN = {"day": 1, "weekend": 7, "week": 7, "month": 30, "year": 365}
_HOURS = {"": (0, 24), "morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (17, 30)}
# People go on speaking of a date in the present for a while after it.
_JUST_PAST = timedelta(45)


class Period(NamedTuple):
    words: str
    first: date
    last: date
    unit: Unit
    relative: bool
    """Its meaning depends on the day that it was said, and the words leave no doubt about it."""
    hours: tuple[int, int] = (0, 24)
    """From this hour of the first day to that hour of the last; past 24 runs into the next morning."""

    def bounds(self, zone: tzinfo) -> tuple[float, float]:
        start = datetime.combine(self.first, time(), zone) + timedelta(hours=self.hours[0])
        end = datetime.combine(self.last, time(), zone) + timedelta(hours=self.hours[1])
        return start.timestamp(), end.timestamp()

    def moves(self, said: date) -> bool:
        """Whether a reader needs to be told what it meant, on seeing that it was said on this day."""
        return self.relative and self.unit != "season" and not self.first <= said <= self.last

    def label(self) -> str:
        if self.unit == "year":
            return str(self.first.year)
        if self.unit == "month":
            return self.first.isoformat()[:7]
        if self.unit == "season":
            return f"{self.first.isoformat()[:7]} to {self.last.isoformat()[:7]}"
        return self.first.isoformat() if self.unit == "day" else f"{self.unit} of {self.first.isoformat()}"


def periods(text: str, today: date, limit: int = 4, untensed: Tense = "present") -> list[Period]:
    """The first few times that `text` names, if it was said on `today`.

    `untensed` is which way a phrase looks if no word shows it, as in "anything from Monday?".
    """
    found: list[Period] = []
    for phrase in phrases(text):
        if phrase.tense == "present":
            phrase = phrase._replace(tense=untensed)
        try:
            period = _read(phrase, today)._replace(words=phrase.words)
        except (ValueError, OverflowError):  # 31 February, or a year that no calendar has
            continue
        if 1 < period.first.year < 9999 and period not in found:
            found.append(period)
        if len(found) == limit:
            break
    return found


def meant(text: str, said: date) -> list[Period]:
    """The relative dates in `text` that mean another day than the one it was said on."""
    return [period for period in periods(text, said) if period.moves(said)]


def _read(phrase: Phrase, today: date) -> Period:
    slots, tense = phrase.slots, phrase.tense
    if "named" in slots:
        return _named(slots["named"], today)
    if phrase.form != "date":
        return _counted(phrase, today)
    numbers = {slot: int(meaning) for slot, meaning in slots.items() if slot != "unit"}
    if "unit" in slots and ("step" in numbers or "weekday" not in numbers):
        return _by_unit(_UNITS[slots["unit"]], numbers, today, tense)
    if "step" in numbers and "weekday" not in numbers:
        return _by_step(numbers, today)
    if "other" in numbers:
        return _either_order(numbers, today, tense)
    if "month" in numbers or "season" in numbers:
        return _calendar(numbers, today, tense)
    if "day" in numbers and "weekday" in numbers:
        return _weekday_the(numbers["weekday"], numbers["day"], today, tense)
    if "day" in numbers:
        months = -(numbers["day"] > today.day) if _looks_back(tense) else numbers["day"] < today.day
        return _around((today + relativedelta(months=months)).replace(day=numbers["day"]), "day", False)
    if "weekday" in numbers:
        return _weekday(numbers["weekday"], numbers.get("step", 0), today, tense)
    return _around(date(numbers["year"], 1, 1), "year", False)


def _looks_back(tense: Tense) -> bool:
    return tense in ("past", "mixed")


def _around(day: date, unit: Unit, relative: bool) -> Period:
    """The whole week, month or year that holds `day`."""
    if unit == "day":
        return Period("", day, day, unit, relative)
    if unit in ("week", "weekend"):
        sunday = day + timedelta(6 - day.weekday())
        return Period("", sunday - timedelta(6 if unit == "week" else 1), sunday, unit, relative)
    first = day.replace(day=1, month=1 if unit == "year" else day.month)
    months = {"month": 1, "season": 3, "year": 12}[unit]
    return Period("", first, first + relativedelta(months=months, days=-1), unit, relative)


def _moved(today: date, unit: Unit, steps: int) -> Period:
    months = {"month": 1, "year": 12}.get(unit)
    step = relativedelta(months=months * steps) if months else timedelta(_DAYS_IN[unit] * steps)
    return _around(today + step, unit, True)


def _named(meaning: str, today: date) -> Period:
    if meaning == "recently":
        return Period("", today - timedelta(6), today - timedelta(1), "week", False)
    days, _, part = meaning.partition(" ")
    return _moved(today, "day", int(days))._replace(hours=_HOURS[part])


def _counted(phrase: Phrase, today: date) -> Period:
    """Three days ago, in two weeks, or in the past few months."""
    unit, loose = _UNITS[phrase.slots["unit"]], "few" in phrase.slots
    count, length = int(phrase.slots.get("count") or phrase.slots.get("few") or 1), _DAYS_IN[unit]
    if phrase.form == "lately":
        return Period("", today - timedelta(count * length), today, "week", False)
    sign = -1 if phrase.form == "ago" else 1
    if loose:  # too loose to be shown beside a note, and close enough to search by
        first, last = sorted(
            today + sign * timedelta(days) for days in (length * 5 // 4, length * (count + 2))
        )
        return Period("", first, last, "week", False)
    # "I read it in two days" is a length of time.
    return _moved(today, unit, sign * count)._replace(relative=sign < 0 or not _looks_back(phrase.tense))


def _by_unit(unit: Unit, numbers: dict[str, int], today: date, tense: Tense) -> Period:
    """Last week or next year, or a part of it: Friday last week, or March last year."""
    steps = numbers.get("step", 0)
    if unit == "weekend" and not steps and tense == "past" and today.weekday() < 5:
        steps = -1
    whole = _moved(today, unit, steps)
    if "weekday" in numbers:
        return _around(whole.first + timedelta(numbers["weekday"] - 1), "day", True)
    if "month" in numbers or "season" in numbers:
        return _calendar(numbers | {"year": whole.first.year}, today, tense)._replace(relative=True)
    if "day" in numbers:
        return _around(whole.first.replace(day=numbers["day"]), "day", True)
    # "I run at the weekend" means no weekend in particular.
    return whole._replace(relative="step" in numbers or tense == "past")


def _by_step(numbers: dict[str, int], today: date) -> Period:
    """Last March, or next summer."""
    steps = numbers["step"]
    years = [_calendar(numbers | {"year": today.year + shift}, today, "present") for shift in range(-3, 3)]
    if steps < 0:
        return [period for period in years if period.last < today][steps]._replace(relative=True)
    if steps > 0:
        return [period for period in years if period.first > today][steps - 1]._replace(relative=True)
    return years[3]


def _weekday(weekday: int, steps: int, today: date, tense: Tense) -> Period:
    back = steps < 0 if steps else _looks_back(tense)
    start = today + timedelta(7 * steps - (6 if steps > 0 else -6) * bool(steps))
    ahead = (weekday - 1 - start.weekday()) % 7
    day = start + timedelta(ahead - 7 if back and ahead else ahead)
    return _around(day, "day", bool(steps) or tense != "mixed")


def _weekday_the(weekday: int, day: int, today: date, tense: Tense) -> Period:
    """Tuesday the 7th. If no Tuesday near today is a 7th, the number was something else, such as an hour."""
    soonest = _weekday(weekday, 0, today, tense)
    near = (soonest.first + timedelta(weeks=weeks) for weeks in (0, -1, 1, -2, 2, -3, 3))
    return next((_around(one, "day", soonest.relative) for one in near if one.day == day), soonest)


def _calendar(numbers: dict[str, int], today: date, tense: Tense) -> Period:
    """A day, month or season by name. Without a year it is the latest, the nearest or the next, by the tense."""
    unit: Unit = "season" if "season" in numbers else "day" if "day" in numbers else "month"
    month = numbers.get("month") or 3 * numbers["season"]  # in the northern hemisphere

    def of(year: int) -> Period:
        return _around(date(year, month, numbers.get("day", 1)), unit, False)

    if "year" in numbers:
        return of(numbers["year"])
    if tense == "planned":
        since = today - _JUST_PAST
        return soonest if (soonest := of(since.year)).last >= since else of(since.year + 1)
    this = of(today.year)
    if _looks_back(tense):
        return of(today.year - 1) if this.first > today else this
    return (
        of(today.year + (1 if this.first < today else -1)) if abs((this.first - today).days) > 183 else this
    )


def _either_order(numbers: dict[str, int], today: date, tense: Tense) -> Period:
    """Where 3/4 could be either day, the nearer one."""
    one, other = numbers["day"], numbers["other"]
    readings = [
        _calendar(numbers | {"day": day, "month": month}, today, tense)
        for day, month in ((one, other), (other, one))
        if month <= 12
    ]
    return min(readings, key=lambda reading: abs(reading.first - today))
