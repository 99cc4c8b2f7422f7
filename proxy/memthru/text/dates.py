"""The days that words such as "last night", "next Friday" or "3 March" stand for."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

import ahocorasick
from dateutil.relativedelta import relativedelta

Unit = Literal["day", "weekend", "week", "month", "season", "year"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# The first month of each, in the northern hemisphere.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7}
_COUNTS |= {"eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_STEPS = {"last": -1, "this past": -1, "previous": -1, "this": 0, "next": 1, "this coming": 1}
# Days from today, and the hours of that day. Words that mean something else as well (mañana, Morgen) are left out.
_NAMED: dict[str, tuple[int, int, int]] = {
    word: meaning
    for meaning, words in {
        (-2, 0, 24): "day before yesterday|anteayer|vorgestern|avant-hier|anteontem|позавчера|一昨日",
        (-1, 0, 24): "yesterday|yday|yest|yesterdy|yesteday|yestarday"
        "|ayer|gestern|ontem|ieri|gisteren|wczoraj|вчера|昨天|昨日|어제",
        (-1, 17, 30): "last night|last nite|last evening|anoche|hier soir|昨晚|昨夜",
        (0, 0, 24): "today|hoy|heute|aujourd'hui|hoje|oggi|vandaag|сегодня|今天|今日|오늘",
        (0, 0, 12): "this morning",
        (0, 12, 18): "this afternoon",
        (0, 17, 24): "this evening|tonight|tonite|2nite",
        (1, 0, 24): "tomorrow|tmrw|tmr|tmw|tmro|2moro|tomorow|tommorow|tommorrow"
        "|demain|amanhã|domani|jutro|завтра|明天|明日|내일",
        (2, 0, 24): "day after tomorrow|pasado mañana|übermorgen|après-demain|послезавтра|后天|明後日",
    }.items()
    for word in words.split("|")
}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_YEAR = r"(?:19|20)\d\d"
_COUNT = rf"(?:\d{{1,3}}|{'|'.join(_COUNTS)})"
_STEP = "|".join(sorted(_STEPS, key=len, reverse=True))
_WORDS = "|".join(sorted(_NAMED, key=len, reverse=True))
_UNSPACED = "|".join(word for word in sorted(_NAMED, key=len, reverse=True) if word[0] >= "\u3000")
_DATES = re.compile(
    rf"(?P<unspaced>{_UNSPACED})|\b(?:(?P<named>{_WORDS})"
    rf"|(?P<iso>{_YEAR}-\d\d-\d\d)"
    rf"|(?<![./])(?P<numeric>{_DAY}[/.]{_DAY}[/.]{_YEAR}|(?<=on ){_DAY}/{_DAY})(?![./]\d)"
    rf"|(?<=on )(?P<nth>the {_DAY}(?:st|nd|rd|th))(?! (?!and|at|to|for|with|about)\w)"
    rf"|(?P<day_first>{_DAY}(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? ?{_YEAR})?)"
    rf"|(?P<month_first>{_MONTH}\.? (?:the )?{_DAY}(?:st|nd|rd|th)?(?:,? ?{_YEAR})?)"
    rf"|(?P<month_year>{_MONTH},? (?:of )?{_YEAR})"
    rf"|(?P<season_year>(?:{'|'.join(_SEASONS)}) (?:of )?{_YEAR})"
    rf"|(?P<ago>{_COUNT} (?:day|week|weekend|month|year)s? ago)"
    rf"|(?P<about>(?:a )?(?:few|couple(?: of)?|several) (?:day|week|month)s (?:ago|back)|the other (?:day|night))"
    rf"|(?P<lately>(?:past|last) (?:{_COUNT}|few|couple(?: of)?) (?:day|week|month)s|the past (?:week|month|year))"
    r"|(?P<weekend>(?:over|at|on) the weekend)"
    rf"|(?P<ahead>in {_COUNT} (?:day|week|month)s?)"
    rf"|(?<!the )(?<!my )(?<!our )(?<!his )(?<!her )(?!this may\b)(?P<stepped>(?:{_STEP}) "
    rf"(?:weekend|week|month|year|{_WEEKDAY}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|{_MONTH}|{'|'.join(_SEASONS)}))"
    rf"|(?<!every )(?<!each )(?P<weekday>{_WEEKDAY}|tues|thurs|fri)"
    rf"|(?:in|during|of|early|late|mid)[ -](?:(?P<month>{_MONTH})|(?P<year>{_YEAR}))(?!,? ?\d|-\d)"
    r")\b"
)
_CLUES = ahocorasick.Automaton()
for _clue in (
    *"0123456789",
    *_NAMED,
    *_SEASONS,
    "day",
    " ago",
    "week",
    "month",
    "year",
    " tues",
    " thurs",
    "other night",
    *(f"{step} {day}" for step in ("last", "this", "next") for day in _WEEKDAYS),
):
    _CLUES.add_word(_clue, False)
# True for three letters that begin many other words: "friend", "maybe", "decide".
_CLUES.add_word(" fri", True)
for _clue in _MONTHS:
    _CLUES.add_word(f" {_clue}", True)
    _CLUES.add_word(f"-{_clue}", True)
_CLUES.make_automaton()
_WHOLE_CLUE = re.compile(rf"(?:{_MONTH}|fri(?:day)?)\b")
# No date reaches further than this from its clue.
_REACH = 24
_BEHIND = re.compile(r"\b(?:was|were|went|had|did|got|saw|met|came|took|said|told|\w{2,}[^e\W]ed)\b")
_AHEAD = re.compile(
    r"\b(?:will|is|are|am|going to|gonna|until|by|due|for|have|has|coming)\b|'(?:ll|m|s|re)\b"
)
# At the end of the words before a date: "will move in", "I'm flying to Rome on", "the exam is on".
_PLANNED = re.compile(
    r"(?:(?:\w will|'ll|\bgonna|(?:\b(?:am|is|are)|'(?:m|s|re)) "
    r"(?:going|coming|moving|flying|leaving|starting|visiting|getting|travell?ing|graduating|retiring))"
    r"(?: (?!from|since|about|what|that)\S+){0,4}|(?<!what )\b(?:is|are|due)|(?<!what)'s) (?:in|on|by)(?: the)? $"
)
# People go on speaking of a date in the present for a while after it.
_JUST_PAST = timedelta(45)
_SENTENCE_END = re.compile(r"[.!?\n]")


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


def periods(text: str, today: date, limit: int = 4) -> list[Period]:
    """The first few times that `text` names, if it was said on `today`."""
    text = text.lower().replace("’", "'")
    found: list[Period] = []
    for match in _matches(text):
        form = match.lastgroup or ""
        try:
            period = _READERS[form](match[form], today, _direction(text, match))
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


def _matches(text: str) -> Iterator[re.Match[str]]:
    """The pattern is slow and every passage is read, so it is tried only around the words that dates hold."""
    tried = taken = 0
    for place, doubtful in _CLUES.iter(f" {text}"):
        end = place - 1
        if end < tried or (doubtful and not _WHOLE_CLUE.match(text, end - 2)):
            continue
        match = _DATES.search(text, max(taken, end - _REACH), end + 2 * _REACH)
        if match and match.start() <= end:
            tried = taken = match.end()
            yield match
        else:
            tried = min(end + _REACH, match.start()) if match else end + _REACH


def _direction(text: str, match: re.Match[str]) -> int:
    """-1 if the sentence around the match looks back, 1 if not, 2 if it states a plan, 0 if it looks both ways."""
    before = _SENTENCE_END.split(text[max(0, match.start() - 120) : match.start()])[-1]
    sentence = before + " " + _SENTENCE_END.split(text[match.end() : match.end() + 60])[0]
    if not _BEHIND.search(sentence):
        preposition = text[match.start() : match.start(match.lastgroup or 0)]
        return 2 if _PLANNED.search(before + preposition) else 1
    return 0 if _AHEAD.search(sentence) else -1


def _around(words: str, day: date, unit: Unit, relative: bool) -> Period:
    """The whole week, month or year that holds `day`."""
    if unit == "day":
        return Period(words, day, day, unit, relative)
    if unit in ("week", "weekend"):
        sunday = day + timedelta(6 - day.weekday())
        return Period(words, sunday - timedelta(6 if unit == "week" else 1), sunday, unit, relative)
    first = day.replace(day=1, month=1 if unit == "year" else day.month)
    months = {"month": 1, "season": 3, "year": 12}[unit]
    return Period(words, first, first + relativedelta(months=months, days=-1), unit, relative)


def _moved(words: str, today: date, unit: str, steps: int) -> Period:
    if unit == "month":
        return _around(words, today + relativedelta(months=steps), "month", True)
    if unit == "year":
        return _around(words, today + relativedelta(years=steps), "year", True)
    if unit == "day":
        return _around(words, today + timedelta(steps), "day", True)
    return _around(words, today + timedelta(weeks=steps), "week" if unit == "week" else "weekend", True)


def _named(words: str, today: date, direction: int) -> Period:
    days, start, end = _NAMED[words]
    day = today + timedelta(days)
    return Period(words, day, day, "day", True, (start, end))


def _calendar(words: str, today: date, direction: int) -> Period:
    """A day or a month by name. Without a year it is the latest, the nearest or the next, by the direction."""
    month = next(number for number, name in enumerate(_MONTHS, 1) if name in words)
    year = re.search(rf"{_YEAR}$", words)
    day = re.search(r"\d+", words[: year.start()] if year else words)
    unit: Unit = "day" if day else "month"

    def of(number: int) -> date:
        return date(number, month, int(day[0]) if day else 1)

    if year:
        return _around(words, of(int(year[0])), unit, False)
    if direction == 2:
        since = today - _JUST_PAST
        soonest = _around(words, of(since.year), unit, False)
        return soonest if soonest.last >= since else _around(words, of(since.year + 1), unit, False)
    this = of(today.year)
    if direction == 1 and abs((this - today).days) > 183:
        this = of(today.year + (1 if this < today else -1))
    elif direction < 1 and this > today:
        this = of(today.year - 1)
    return _around(words, this, unit, False)


def _numeric(words: str, today: date, direction: int) -> Period:
    """Where 3/4 could be either day, the nearer one."""
    first, second, *year = re.split("[/.]", words)
    readings = [
        _calendar(" ".join((day, _MONTHS[int(month) - 1], *year)), today, direction)
        for day, month in ((first, second), (second, first))
        if int(month) <= 12
    ]
    return min(readings, key=lambda one: abs(one.first - today))._replace(words=words)


def _nth(words: str, today: date, direction: int) -> Period:
    day = int(words[4:-2])
    months = int(day < today.day) if direction > 0 else -int(day > today.day)
    return _around(words, (today + relativedelta(months=months)).replace(day=day), "day", False)


def _season_year(words: str, today: date, direction: int) -> Period:
    return _around(words, date(int(words[-4:]), _SEASONS[words.split()[0]], 1), "season", False)


def _ago(words: str, today: date, direction: int) -> Period:
    count, unit, _ = words.split()
    return _moved(words, today, unit.removesuffix("s"), -(_COUNTS.get(count) or int(count)))


def _about(words: str, today: date, direction: int) -> Period:
    """Too loose to be shown beside a note, and close enough to search by."""
    unit = next((days for name, days in _DAYS_IN.items() if name in words), 1)
    last = today - timedelta(max(1, unit * 5 // 4))
    return Period(words, today - timedelta(unit * (4 if "couple" in words else 6)), last, "week", False)


def _lately(words: str, today: date, direction: int) -> Period:
    count = words.split()[1]
    number = int(count) if count.isdigit() else {"few": 4, "couple": 2, **_COUNTS}.get(count, 1)
    unit = next(days for name, days in _DAYS_IN.items() if name in words)
    return Period(words, today - timedelta(number * unit), today, "week", False)


def _weekend(words: str, today: date, direction: int) -> Period:
    """ "I run at the weekend" means no weekend in particular."""
    return _stepped("this weekend", today, direction)._replace(words=words, relative=direction == -1)


def _ahead(words: str, today: date, direction: int) -> Period:
    _, count, unit = words.split()
    steps = _COUNTS.get(count) or int(count)
    # "I read it in two days" is a length of time.
    return _moved(words, today, unit.removesuffix("s"), steps)._replace(relative=direction > 0)


def _weekday(words: str, today: date, direction: int) -> Period:
    ahead = (_WEEKDAYS.index(words.split()[-1][:3]) - today.weekday()) % 7
    day = today + timedelta(ahead if direction > 0 or not ahead else ahead - 7)
    return _around(words, day, "day", direction != 0)


def _stepped(words: str, today: date, direction: int) -> Period:
    step, _, name = words.rpartition(" ")
    steps = _STEPS[step]
    if name == "weekend" and steps == 0 and direction == -1 and today.weekday() < 5:
        steps = -1
    if name in ("weekend", "week", "month", "year"):
        return _moved(words, today, name, steps)
    if name[:3] in _WEEKDAYS:
        return _weekday(words, today + timedelta(steps), steps or direction)
    unit: Unit = "season" if name in _SEASONS else "month"
    month = _SEASONS.get(name) or _MONTHS.index(name[:3]) + 1
    years = [_around(words, date(today.year + shift, month, 1), unit, True) for shift in (-2, -1, 0, 1)]
    if steps < 0:
        return [period for period in years if period.last < today][-1]
    if steps > 0:
        return next(period for period in years if period.first > today)
    return years[2]._replace(relative=False)


_READERS: dict[str, Callable[[str, date, int], Period]] = {
    "named": _named,
    "unspaced": _named,
    "iso": lambda words, today, direction: _around(words, date.fromisoformat(words), "day", False),
    "day_first": _calendar,
    "month_first": _calendar,
    "month_year": _calendar,
    "month": _calendar,
    "season_year": _season_year,
    "year": lambda words, today, direction: _around(words, date(int(words), 1, 1), "year", False),
    "numeric": _numeric,
    "nth": _nth,
    "ago": _ago,
    "about": _about,
    "lately": _lately,
    "weekend": _weekend,
    "ahead": _ahead,
    "stepped": _stepped,
    "weekday": _weekday,
}
