from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.text.dates import meant, periods
from tests.text import cldr

WEDNESDAY = date(2026, 3, 11)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("dentist tomorrow", "2026-03-12", "2026-03-12"),
        ("the day before yesterday", "2026-03-09", "2026-03-09"),
        ("three days ago", "2026-03-08", "2026-03-08"),
        ("I fly in two weeks", "2026-03-23", "2026-03-29"),
        ("last Friday", "2026-03-06", "2026-03-06"),
        ("last Wednesday", "2026-03-04", "2026-03-04"),
        ("next Wednesday", "2026-03-18", "2026-03-18"),
        ("the exam is on Monday", "2026-03-16", "2026-03-16"),
        ("what did I say on Monday?", "2026-03-09", "2026-03-09"),
        ("Fri is the exam", "2026-03-13", "2026-03-13"),
        ("maybe my friend will decide in December", "2026-12-01", "2026-12-31"),
        ("the wedding is in December", "2026-12-01", "2026-12-31"),
        ("I'm flying to Rome on 2 January", "2027-01-02", "2027-01-02"),
        ("my start date is on 1 March", "2026-03-01", "2026-03-01"),
        ("Will broke his leg on 2 January", "2026-01-02", "2026-01-02"),
        ("I'm recovering from surgery on 2 January", "2026-01-02", "2026-01-02"),
        ("due to the storm on 2 January we lost power", "2026-01-02", "2026-01-02"),
        ("it's been due since 2 January", "2026-01-02", "2026-01-02"),
        ("it's nothing like the one in December", "2025-12-01", "2025-12-31"),
        ("what's on 2 January?", "2026-01-02", "2026-01-02"),
        ("my exams are in March", "2026-03-01", "2026-03-31"),
        ("what is the book I read in December?", "2025-12-01", "2025-12-31"),
        ("last weekend", "2026-03-07", "2026-03-08"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("last September", "2025-09-01", "2025-09-30"),
        ("last March", "2025-03-01", "2025-03-31"),
        ("last summer", "2025-06-01", "2025-08-31"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("on 3 March", "2026-03-03", "2026-03-03"),
        ("what happened on April 2nd?", "2025-04-02", "2025-04-02"),
        ("the wedding is on April 2nd", "2026-04-02", "2026-04-02"),
        ("what did I do in May?", "2025-05-01", "2025-05-31"),
        ("on the 4th of July, 2021", "2021-07-04", "2021-07-04"),
        ("in October 2023", "2023-10-01", "2023-10-31"),
        ("on 2024-02-29", "2024-02-29", "2024-02-29"),
        ("a few days ago", "2026-03-05", "2026-03-10"),
        ("in the past two weeks", "2026-02-25", "2026-03-11"),
        ("what did I do over the weekend?", "2026-03-07", "2026-03-08"),
        ("vet tmrw", "2026-03-12", "2026-03-12"),
        ("last sat", "2026-03-07", "2026-03-07"),
        ("what did I say on 23/02/2026?", "2026-02-23", "2026-02-23"),
        ("what did I say on 2/23?", "2026-02-23", "2026-02-23"),
        ("it was 3.2.2026", "2026-03-02", "2026-03-02"),
        ("what did I say on the 23rd?", "2026-02-23", "2026-02-23"),
        ("the exam is on the 2nd", "2026-04-02", "2026-04-02"),
        ("我昨天去了医院", "2026-03-10", "2026-03-10"),
        ("was war gestern?", "2026-03-10", "2026-03-10"),
    ],
)
def test_words_name_their_days(text, first, last):
    [period] = periods(text, WEDNESDAY)
    assert (period.first.isoformat(), period.last.isoformat()) == (first, last)


IN_OTHER_LANGUAGES = """
    morgen um 9 hab ich Zahnarzt = 2026-03-12
    Zahnarzt am Freitag = 2026-03-13
    was habe ich am Freitag gesagt? = 2026-03-06
    ich bin seit Montag krank = 2026-03-09
    letzte Woche Dienstag war ich im Kino = 2026-03-03
    vor drei Tagen = 2026-03-08
    was war am 3. März? = 2026-03-03
    Termin am 14.4. beim Arzt = 2026-04-14
    am 3.2.2026 war ich dort = 2026-02-03
    gestern Morgen war ich laufen = 2026-03-10
    im Mai letzten Jahres = 2025-05
    el viernes pasado = 2026-03-06
    dentista manana por la manana = 2026-03-12
    ¿qué hice el martes? = 2026-03-10
    ¿qué tengo el martes? = 2026-03-17
    el lunes de la semana pasada = 2026-03-02
    hace dos semanas = week of 2026-02-23
    el 3 de marzo de 2024 = 2024-03-03
    el año pasado = 2025
    dentiste vendredi = 2026-03-13
    qu'est-ce que j'ai fait hier ? = 2026-03-10
    il y a trois jours = 2026-03-08
    le 1er mars = 2026-03-01
    la semaine prochaine = week of 2026-03-16
    en décembre dernier = 2025-12
    na sexta-feira passada = 2026-03-06
    o que eu fiz na segunda? = 2026-03-09
    daqui a duas semanas = week of 2026-03-23
    dia 5 de abril vou viajar = 2026-04-05
    venerdì scorso = 2026-03-06
    cosa ho fatto sabato? = 2026-03-07
    due giorni fa = 2026-03-09
    l'anno scorso = 2025
    afgelopen vrijdag = 2026-03-06
    что было 3 марта? = 2026-03-03
    в прошлую пятницу = 2026-03-06
    что я делал в среду на прошлой неделе = 2026-03-04
    неделю назад = week of 2026-03-02
    через два дня = 2026-03-13
    в январе = 2026-01
    Ich fliege am 3. Oktober nach Rom = 2026-10-03
    Freitagabend war Party = 2026-03-06
    samedi je vais au ciné = 2026-03-14
    samedi je suis allée au ciné = 2026-03-07
    星期天去了公园 = 2026-03-08
    ¿qué hice el martes 3? = 2026-03-03
    on se voit lundi 9 heures = 2026-03-16
    el tres de marzo = 2026-03-03
    am dritten März = 2026-03-03
    двадцать первого февраля = 2026-02-21
    в сентябре 2025 года = 2025-09
    上周五 = 2026-03-06
    我上个星期一去了医院 = 2026-03-02
    看一下周五的安排 = 2026-03-13
    三月三号我说了什么 = 2026-03-03
    去年5月 = 2025-05
    上个月15号 = 2026-02-15
    两天前 = 2026-03-09
    在2024-02-29那天 = 2024-02-29
    先週の金曜日に何をしましたか = 2026-03-06
    ３月３日に病院へ行った = 2026-03-03
    明後日 = 2026-03-13
    3日前に買った = 2026-03-08
    来月引っ越します = 2026-04
    어제 병원에 갔어요 = 2026-03-10
"""


@pytest.mark.parametrize(
    ("text", "label"), [line.strip().split(" = ") for line in IN_OTHER_LANGUAGES.strip().splitlines()]
)
def test_other_languages_name_their_days(text, label):
    assert [period.label() for period in periods(text, WEDNESDAY)] == [label]


def test_since_looks_back():
    [period] = meant("off sick since monday", date(2026, 3, 10))
    assert (period.words, period.label()) == ("monday", "2026-03-09")


def test_the_cldr_file_is_what_babel_has():
    assert cldr.PATH.read_text("utf-8") == cldr.written(), "run python -m tests.text.cldr"


@pytest.mark.parametrize(
    "text",
    [
        "Guten Morgen, wie geht es dir?",
        "ich bin jeden Freitag hier",
        "corro por la mañana",
        "es la segunda vez",
        "na segunda vez deu certo",
        "我每周五都去游泳",
        "毎週金曜日に泳ぎます",
        "I ate 2 Mars bars with Domingo",
        "we may march on",
        "this may help",
        "on 31 February",
        "every Monday",
        "every other Monday and Friday",
        "long days mon wed fri",
        "I work Monday to Friday",
        "the last week of term",
        "we",
        "1/2 a cup",
        "on 24/24",
        "on the 3rd floor",
        "version 1.2.3.2024",
    ],
)
def test_other_words_name_none(text):
    assert periods(text, WEDNESDAY) == []


@pytest.mark.parametrize(
    "text", ["I finished it in two days", "see you today", "on 3 March", "this week", "a few days ago"]
)
def test_only_a_relative_date_of_another_day_needs_explaining(text):
    assert meant(text, WEDNESDAY) == []


def test_last_night_runs_past_midnight_in_the_users_zone():
    zone = ZoneInfo("Asia/Tokyo")
    start, end = periods("last night", WEDNESDAY)[0].bounds(zone)
    assert start == datetime(2026, 3, 10, 17, tzinfo=zone).timestamp()
    assert end == datetime(2026, 3, 11, 6, tzinfo=zone).timestamp()


WORDS = (
    "last next this in on of 31 999 0 2024 1900 feb may winter friday weekend years ago tomorrow , - . 昨天 İ"
    " letzten woche freitag el pasado día 上 周 五 月 号 年 先 の 前 через 2/30"
)


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=10), st.dates())
def test_any_text_on_any_day_gives_ordered_periods(words, today):
    for period in periods(" ".join(words), today):
        start, end = period.bounds(ZoneInfo("Pacific/Kiritimati"))
        assert start < end
        assert period.label()
