import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.errors import UpstreamError
from memthru.protocols import CHAT, RESPONSES, Choice, sse


def through(data, cuts):
    """What a reader passes on and what it parses, of bytes that arrive split at these places."""
    reader, places = sse.EventReader(), [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    results = [reader.feed(data[start:end]) for start, end in pairwise(places)]
    results.append(reader.close())
    return b"".join(lines for lines, _ in results), [value for _, values in results for value in values]


cuts = st.lists(st.integers(0, 2000), max_size=30)


@given(
    st.lists(st.text(max_size=12), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([None, 1]),
    cuts,
)
def test_events_are_read_wherever_the_network_splits_them(texts, line_end, indent, cuts):
    values = [{"text": text} for text in texts]
    lines = []
    for value in values:
        data = json.dumps(value, ensure_ascii=False, indent=indent).split("\n")
        lines += [": ping", "event: delta", *(f"data: {line}" for line in data), ""]
    stream = line_end.join([*lines, "data:[DONE]"]).encode()
    assert through(stream, cuts) == (stream, [*values, sse.DONE])


@given(
    st.lists(st.sampled_from([b"data:", b"\n", b"\r", b"{", b"}", b"1", b"[DONE]"]) | st.binary(max_size=3)),
    cuts,
)
def test_garbage_passes_unchanged_and_is_read_alike_however_it_is_split(pieces, cuts):
    data = b"".join(pieces)
    assert repr(through(data, cuts)) == repr((data, through(data, [])[1]))


def test_a_line_without_an_end_is_not_kept_for_ever(monkeypatch):
    monkeypatch.setattr(sse, "MAX_EVENT_BYTES", 1000)
    reader = sse.EventReader()
    reader.feed(b"x" * 1000)
    with pytest.raises(UpstreamError):
        reader.feed(b"x")


def chunk(index=0, finish=None, **delta):
    return {"id": "r", "choices": [{"index": index, "delta": delta, "finish_reason": finish}]}


def watched(watcher, *events):
    for event in events:
        watcher.event(event)
    return watcher


def test_a_reply_ends_with_the_last_of_its_choices():
    watcher = watched(CHAT.watcher({"n": 2}), chunk(0, content="a"), chunk(0, "stop"), chunk(1, content="b"))
    assert not watcher.ended
    assert watched(watcher, chunk(1, "length", content="c")).reply.texts == (Choice("a"), Choice("bc"))


def test_reasoning_is_no_part_of_a_reply():
    events = [
        chunk(reasoning_content="Hm."),
        chunk(content="<thi"),
        chunk(content="nk>Hm.</think> Yes.", finish=""),
    ]
    assert watched(CHAT.watcher({}), *events, chunk(finish="stop"), {"choices": []}).reply.texts == (
        Choice("Yes."),
    )


@pytest.mark.parametrize("failure", [{"error": {"message": "Overloaded"}}, chunk(finish="error")])
def test_a_reply_that_reports_an_error_is_none(failure):
    watcher = watched(CHAT.watcher({}), chunk(content="Half"), failure, sse.DONE)
    assert (watcher.ended, watcher.reply) == (True, None)


def test_a_response_whose_last_event_has_no_output_is_taken_from_its_items():
    item = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hi"}]}
    events = [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "output": []}},
    ]
    assert watched(RESPONSES.watcher({}), *events).reply.texts == (Choice("Hi"),)
    assert watched(RESPONSES.watcher({}), events[0], {"type": "response.failed"}).reply is None
