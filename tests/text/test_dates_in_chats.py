"""Dates as the model is shown them, through the proxy."""


def test_a_german_tomorrow_is_explained_months_later(person, upstream):
    person.send("morgen um 9 hab ich Zahnarzt", time="2026-03-11T10:00:00Z")
    person.send("Wann war ich beim Zahnarzt?", time="2026-08-01T10:00:00Z")

    assert "morgen um 9 hab ich Zahnarzt (morgen = 2026-03-12)" in upstream.chats[-1].prompt


def test_tomorrow_counts_from_the_day_where_it_was_said(person, upstream):
    person.send("piano exam tomorrow", time="2026-04-16T06:30:00", timezone="Asia/Shanghai")
    person.send("When is my piano exam?", time="2026-04-16T09:00:00", timezone="Europe/London")

    assert "2026-04-16\nUser said: piano exam tomorrow (tomorrow = 2026-04-17)" in upstream.chats[-1].prompt
