"""Dates and keywords in several languages, as the model is shown them through the proxy."""

import pytest


def test_a_german_tomorrow_is_explained_months_later(person, upstream):
    person.send("morgen um 9 hab ich Zahnarzt", time="2026-03-11T10:00:00Z")
    person.send("Wann war ich beim Zahnarzt?", time="2026-08-01T10:00:00Z")

    assert "morgen um 9 hab ich Zahnarzt (morgen = 2026-03-12)" in upstream.chats[-1].prompt


def test_tomorrow_counts_from_the_day_where_it_was_said(person, upstream):
    person.send("piano exam tomorrow", time="2026-04-16T06:30:00", timezone="Asia/Shanghai")
    person.send("When is my piano exam?", time="2026-04-16T09:00:00", timezone="Europe/London")

    assert "2026-04-16\nUser said: piano exam tomorrow (tomorrow = 2026-04-17)" in upstream.chats[-1].prompt


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Die Heizung ist kaputt", "was hab ich dir gestern erzählt?"),
        ("La chaudière est en panne", "qu'est-ce que je t'ai raconté hier ?"),
        ("锅炉又坏了", "我昨天跟你说了什么？"),
        ("また給湯器が壊れた", "昨日何を話したっけ？"),
    ],
)
def test_a_question_that_names_only_a_day_gets_that_day_alone(person, upstream, said, asked):
    person.send("I passed my driving test", time="2026-02-01T10:00:00Z")
    person.send(said, time="2026-04-15T10:00:00Z")
    person.send(asked, time="2026-04-16T10:00:00Z")

    recalled = upstream.chats[-1].prompt.rpartition("<memory>")[2]
    assert said in recalled and "driving" not in recalled


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Сестра живёт в Казани.", "В каком городе дом моей сестры?"),
        ("Ich habe mir zwei Bücher über Pilze gekauft", "Welches Buch habe ich?"),
    ],
)
def test_another_form_of_a_word_finds_its_note(person, upstream, said, asked):
    person.send(said)
    person.send(asked)

    assert said in upstream.chats[-1].prompt
