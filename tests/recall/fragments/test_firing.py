import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.errors import BadRequest
from memthru.notes import Note, now
from memthru.recall.fragments import FragmentMatcher
from memthru.recall.fragments.options import checked


def fragment(name, *keywords, **options):
    keywords, options = checked(keywords, options)
    return Note(
        id=name, kind="fragment", text=name, time=now(), source="written", keywords=keywords, options=options
    )


def holding(*notes):
    fragments = FragmentMatcher()
    fragments.apply([replace(note, seq=seq) for seq, note in enumerate(notes)], [])
    return fragments


@pytest.mark.parametrize(
    ("keyword", "text", "fires"),
    [
        ("art", "party", False),
        ("猫", "我的猫很好", True),
        ("#ops", "see #ops", True),
        ("#ops", "see #opsec", False),
        ("#ops", "see ops", False),
        ("art", "a party for art", True),
        ("art", "(Art!)", True),
        ("Mira", "mira's boat", True),
        ("Mira", "Mira’s boat", True),
        ("Mira", "a miracle", False),
        ("Mira", "_Mira_ said so", True),
        ("mira", "call get_mira_id", False),
        ("Don", "I don't know", False),
        ("Don", "Don's here", True),
        ("O'Neill", "ask O’Neill", True),
        ("blue heron", "the Blue\n  Heron sails", True),
        ("blue heron", "blue herons", False),
        ("C++", "I write C++, mostly", True),
        ("C++", "ABC++", False),
        ("node.js", "nodexjs", False),
        ("Python", "我喜欢Python编程", True),
        ("고양이", "고양이가 잔다", True),
        ("แมว", "ฉันรักแมวมาก", True),
        ("кот", "который час", False),
        ("кот", "мой КОТ спит", True),
        ("राम", "रामायण", False),
        ("caf", "cafe\u0301", False),
        ("café", "un cafe\u0301 noir", True),
        ("Straße", "STRASSE", True),
        ("izmir", "İzmir", True),
        ("ABC", "ＡＢＣ", True),
        ("Acme", "Acme™ rockets", True),
        ("🐝", "my🐝hive", True),
        ("forgotten", "my code is [forgotten]", False),
        ("/usr/bin", "look in /usr/bin", True),
        ("/drag(on|oon)s?/", "two dragoons", True),
        ("/dragon/", "DRAGON", False),
        ("/dragon/gi", "DRAGON", True),
        ("/ДРАКОН/i", "дракон", True),
        ("/Élan/", "quel Élan", True),
        (r"/\u732b+/", "我的猫", True),
        (r"/\d{4}/", "room 1408 \ud800", True),
        ("/^yes$/m", "no\nyes", True),
    ],
)
def test_a_keyword_fires_on_whole_words(keyword, text, fires):
    assert holding(fragment("f", keyword)).fire([text], 1) == (["f"] if fires else [])


def test_it_fires_once_however_many_keywords_match():
    assert holding(fragment("f", "wood", "forest", "/for/")).fire(["a wood, a forest", "wood"], 2) == ["f"]


def test_case_and_part_words_are_options():
    fragments = holding(
        fragment("may", "May", case_sensitive=True), fragment("art", "art", whole_words=False)
    )
    assert fragments.fire(["you may party"], 1) == ["art"]
    assert fragments.fire(["May came"], 1) == ["may"]


def test_scan_depth_is_the_fragments_own_or_the_policys():
    fragments = holding(fragment("near", "owl"), fragment("far", "owl", scan_depth=3))
    texts = ["and then?", "it flew", "an owl"]
    assert fragments.fire(texts, 1) == ["far"]
    assert fragments.fire(texts, 3) == ["near", "far"]
    assert fragments.fire(["hm", *texts], 1) == []


def test_a_phrase_does_not_span_two_messages():
    assert holding(fragment("f", "blue heron")).fire(["blue", "heron", "blue"], 3) == []


@pytest.mark.parametrize(
    ("logic", "expected"),
    [
        ("any", [False, True, True]),
        ("all", [False, False, True]),
        ("not_any", [True, False, False]),
        ("not_all", [True, True, False]),
    ],
)
def test_secondary_keys_decide(logic, expected):
    fragments = holding(fragment("f", "bank", secondary=["river", "/fish/"], logic=logic))
    assert [bool(fragments.fire([t], 1)) for t in ("bank", "river bank", "fishy river bank")] == expected
    assert fragments.fire(["river fish"], 1) == []


def test_always_on_comes_first_then_priority():
    fragments = holding(
        fragment("low", "a", priority=1),
        fragment("high", "a", priority=500),
        fragment("always", always=True, priority=0),
        fragment("off", "a", enabled=False),
    )
    assert fragments.explain(["a"], 1) == [("always", None), ("high", "a"), ("low", "a")]
    assert fragments.fire([], 1) == ["always"]


def test_edits_hiding_and_removal_take_effect_at_once():
    fragments = holding(fragment("f", "owl"), fragment("g", "owl"))
    fragments.apply([fragment("f", "lark")], [])
    assert (fragments.fire(["owl"], 1), fragments.fire(["lark"], 1)) == (["g"], ["f"])
    fragments.apply([replace(fragment("f", "lark"), hidden="held")], ["g", "unknown"])
    assert fragments.fire(["owl lark"], 1) == []


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert holding(fragment("f", "/(a+)+$/")).fire(["a" * 200_000 + "!"], 1) == []


@pytest.mark.parametrize(
    ("keywords", "options", "message"),
    [
        ([], {}, "at least one keyword"),
        (["  ", "\u200b"], {}, "at least one keyword"),
        (["/(?=x)y/"], {}, "look-around"),
        (["a"], {"secondary": ["/(/"]}, "not a pattern"),
        (["a"], {"priorty": 1}, "did you mean priority"),
        (["a"], {"scan_depth": -1}, "options.scan_depth"),
        (["a" * 501], {}, "500 characters"),
    ],
)
def test_a_fragment_that_cannot_fire_is_refused(keywords, options, message):
    with pytest.raises(BadRequest, match=message):
        checked(keywords, options)


@given(st.lists(st.from_regex("[abc]{1,3}", fullmatch=True), min_size=1), st.text("abcAB ,.-", max_size=30))
def test_it_agrees_with_word_boundaries_on_plain_text(keywords, text):
    fired = holding(*(fragment(keyword, keyword) for keyword in keywords)).fire([text], 1)
    assert set(fired) == {keyword for keyword in keywords if re.search(rf"\b{keyword}\b", text, re.I)}


@given(
    st.text(max_size=12) | st.text("/()[]\\*+?a{1}u", max_size=10).map("/{}/".format), st.text(max_size=20)
)
def test_any_keyword_is_refused_or_works(keyword, text):
    try:
        note = fragment("f", keyword)
    except BadRequest:
        return
    fired = holding(note).fire([text, f"- {keyword} -"], 2)
    assert fired == ["f"] or note.keywords[0].startswith("/")
