import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.errors import BadRequest
from memthru.protocols.json import dumps, loads

texts = st.text(st.characters(), max_size=8) | st.sampled_from(["\ud800", "a\udfff", "\x00"])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=12)


@given(st.dictionaries(texts, values, max_size=4))
def test_what_a_client_sends_is_what_goes_on(body):
    sent = json.dumps(body).encode()
    assert repr(json.loads(dumps(loads(sent)))) == repr(json.loads(sent))


@pytest.mark.parametrize("number", [2**63, 2**64, -(2**63) - 1, 10**40 + 1])
def test_a_huge_integer_is_not_rounded(number):
    sent = b'{"a":[{"seed":%d}]}' % number
    assert dumps(loads(sent)) == sent


def test_a_byte_order_mark_is_allowed():
    assert loads(b'\xef\xbb\xbf{"a": 1}') == {"a": 1}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "line 1, column 1"),
        (b'{"a": 1,\n "b"}', "line 2, column 5"),
        (b"[1]", "must be a JSON object"),
        (b'"text"', "must be a JSON object"),
        (b'{"a": NaN}', "number"),
        (b'{"a": 1e999}', "number"),
        (b'{"a": ' + b"9" * 5000 + b"}", "number"),
        (b'{"a": "\xff"}', "byte 7 is not UTF-8"),
        (b"[" * 100_000, "nested more than 100 deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadRequest, match=cause):
        loads(data)


def test_the_depth_limit_is_exact():
    def nested(depth):
        return b'{"a":' * depth + b'"[[[["' + b"}" * depth

    loads(nested(100))
    with pytest.raises(BadRequest, match="MEMTHRU_MAX_JSON_DEPTH"):
        loads(nested(101))


@given(st.binary(max_size=40) | st.text('{}[]":,\\u0d8e-1 ', max_size=30).map(str.encode))
def test_any_bytes_are_parsed_or_refused(data):
    with contextlib.suppress(BadRequest):
        assert isinstance(loads(data), dict)
