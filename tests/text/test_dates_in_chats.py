"""Dates as the model is shown them, through the proxy."""


def test_tomorrow_counts_from_the_day_where_it_was_said(person, upstream):
    person.send("piano exam tomorrow", time="2026-04-16T06:30:00", timezone="Asia/Shanghai")
    person.send("When is my piano exam?", time="2026-04-16T09:00:00", timezone="Europe/London")

    assert "2026-04-16\nUser said: piano exam tomorrow (tomorrow = 2026-04-17)" in upstream.chats[-1].prompt
