"""A note's line reads back as it was written, whatever the note holds."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memthru.files import markdown, pages
from memthru.files.markdown import Item
from memthru.notes import Note

PIECES = ["\n", "\n\n", "\r", " ", "  ", "\t", "- ", "# ", "```", "---", "|", "\\", "<!--", "-->", "<\\!--"]
PIECES += ["<!-- n_1 -->", "[09:30] ", "**", ": ", " / ", "a", "word ", "猫", "\u2028", "<<<<<<< "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def note(kind, text, **fields):
    return Note(kind=kind, text=text, time=datetime(2025, 3, 3, 9, 5, tzinfo=UTC), source="written", **fields)


@settings(max_examples=400)
@given(st.lists(TEXTS.map(markdown.tidy), min_size=1, max_size=3), st.sampled_from([None, (9, 5)]))
def test_any_text_reads_back_as_one_item(texts, clock):
    items = [Item(text, f"n_{number}", ("journal",), clock) for number, text in enumerate(texts)]
    page = markdown.parse(markdown.written([*pages.heading(pages.PINS), *items]))
    assert [(item.id, item.text) for item in markdown.items(page)] == [(item.id, item.text) for item in items]


@settings(max_examples=400)
@given(st.lists(TEXTS, max_size=6).map(lambda lines: "".join(f"{line}\n" for line in lines)))
def test_any_file_is_written_back_as_it_was(text):
    assert markdown.written(markdown.parse(text)) == text


def parsed(text):
    return [(item.id, item.text) for item in markdown.items(markdown.parse(text))]


def test_words_typed_after_a_tag_or_indented_below_it_join_the_note():
    assert parsed("- Tea <!-- n_1 --> with milk\n- Bees <!-- n_2 -->\n  in two hives\nPlain line\n") == [
        ("n_1", "Tea with milk"),
        ("n_2", "Bees\nin two hives"),
        (None, "Plain line"),
    ]


def test_removing_a_long_notes_first_line_does_not_change_the_note_above():
    assert parsed("- Tea <!-- n_1 -->\n  second line <!-- n_2 -->\n") == [
        ("n_1", "Tea"),
        ("n_2", "second line"),
    ]


def test_a_new_line_does_not_swallow_a_note_below_it():
    long = "A sentence that is quite long, and that someone has typed with no full stop"
    assert parsed(f"{long}\nlower <!-- n_1 -->\n<!-- open\n- Tea <!-- n_2 -->\n")[-1] == ("n_2", "Tea")


@pytest.mark.parametrize(
    ("stored", "old", "new", "edits"),
    [
        (note("message", "At 10: tea", speaker="Ada"), "tea", "café", {"text": "At 10: café"}),
        (note("fact", "x", subject="user", key="time: usual", value="9"), "9", "10", {"value": "10"}),
        (note("fact", "x", subject="user", key="city", value="Porto"), "user", "Bo", {"subject": "Bo"}),
        (note("fact", "Rule: no nuts"), "nuts", "eggs", {"text": "Rule: no eggs"}),
        (note("fragment", "Old.", keywords=("Smith, J",)), "Old", "New", {"text": "New."}),
        (note("fragment", "A.", keywords=("a",), category="x"), "a**", "a, b**", {"keywords": ("a", "b")}),
        (note("fragment", "A.", keywords=("a",), category="x"), " (x)", "", {"category": ""}),
    ],
)
def test_an_edit_changes_only_the_part_that_was_edited(stored, old, new, edits):
    assert pages.edits_of(stored, pages.line_of(stored).replace(old, new)) == edits


NAMES = st.text("ab ,;|:/", min_size=1, max_size=8).map(lambda name: " ".join(f"x{name}y".split()))


@given(st.lists(NAMES, min_size=2, max_size=3))
def test_punctuation_in_a_keyword_a_subject_or_a_key_comes_back(names):
    keywords = (*names, "/a,b|c/i")
    assert (
        pages.fields_of("fragment", pages.line_of(note("fragment", "x", keywords=keywords)))["keywords"]
        == keywords
    )
    fact = {"subject": names[0], "key": names[1], "value": "9: a / b"}
    assert pages.fields_of("fact", pages.line_of(note("fact", "x", **fact))) == fact


@pytest.mark.parametrize(
    "line", ["**Bo, Bobby** (person): A friend: old.", "Bo, Bobby (person) — A friend: old."]
)
def test_a_typed_fragment(line):
    fields = {"keywords": ("Bo", "Bobby"), "category": "person", "text": "A friend: old."}
    assert pages.fields_of("fragment", line) == fields


@pytest.mark.parametrize(
    ("kind", "line"),
    [("fact", "Teo / city: Leeds"), ("fragment", "Zo (kin) - Sister"), ("message", "**Ada**: Hi")],
)
def test_a_line_that_was_pasted_with_no_break_spaces_reads_the_same(kind, line):
    assert pages.fields_of(kind, line.replace(" ", "\xa0")) == pages.fields_of(kind, line) != {"text": line}
