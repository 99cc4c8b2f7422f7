"""Lorebooks, cards and spreadsheets become fragments that fire as their authors meant."""

import pytest

from memthru.errors import BadRequest, TooLarge
from memthru.notes import Space
from memthru.recall.fragments import FragmentMatcher
from tests.support import files
from tests.support.files import card, png, read, texts


def world(*entries):
    return {"entries": {str(n): {"content": "Lore.", **entry} for n, entry in enumerate(entries)}}


def fires(content, *messages):
    fragments = FragmentMatcher()
    fragments.apply(read(content)[0], ())
    return bool(fragments.fire(messages, 1))


@pytest.mark.parametrize(
    ("logic", "with_none", "with_one", "with_both"),
    [(0, False, True, True), (1, True, True, False), (2, True, False, False), (3, False, False, True)],
)
def test_secondary_keys_follow_the_selective_logic(logic, with_none, with_one, with_both):
    book = world(
        {"key": ["gate"], "keysecondary": ["red", "old"], "selective": True, "selectiveLogic": logic}
    )
    assert [fires(book, text) for text in ("gate", "red gate", "old red gate")] == [
        with_none,
        with_one,
        with_both,
    ]


def test_secondary_keys_count_only_when_selective():
    assert fires(world({"key": ["gate"], "keysecondary": ["red"], "selective": False}), "gate")


def test_null_options_mean_two_messages_any_case_and_whole_words():
    book = world({"key": ["art"], "scanDepth": None, "caseSensitive": None, "matchWholeWords": None})
    assert fires(book, "so?", "ART") and not fires(book, "so?", "well", "art") and not fires(book, "party")
    assert fires(world({"key": ["art"], "matchWholeWords": False}), "party")


def test_constant_disabled_and_ordered_entries():
    notes, report = read(
        world({"key": [], "constant": True, "order": 7}, {"key": ["a"], "disable": True}, {"key": []})
    )
    assert [(note.options["always"], note.options["priority"]) for note in notes] == [(True, 7)]
    assert report.skipped.total() == 2


def test_a_pattern_key_is_a_regex_and_one_that_cannot_run_is_named():
    assert fires(world({"key": ["/drag(on|ons)/i"]}), "DRAGONS")
    [note], report = read(world({"key": ["/(?<=a)b/", "plain"]}))
    assert note.keywords == ("plain",) and "left out" in report.warnings[0]


def test_ignored_options_are_named():
    entry = {"key": ["a"], "probability": 50, "sticky": 3, "preventRecursion": True, "position": 4}
    assert read(world(entry))[1].warnings == [
        "the file: these options are ignored: position, probability, recursion, timers"
    ]


def test_names_in_braces_become_the_user_and_the_character():
    book = world({"key": ["a"], "content": "{{User}} owes {{char}}."})
    assert texts(book, space=Space(persona="Mirela")) == ["User owes Mirela."]
    assert texts(files.CARD) == ["Mirela runs the night ferry."]


def test_a_png_prefers_its_v3_card():
    old, new = (card({"keys": ["a"], "content": content}) for content in ("Old.", "New."))
    assert texts(png(ccv3=new, chara=old)) == ["New."]
    assert texts(png(chara=old)) == ["Old."]


@pytest.mark.parametrize(
    ("picture", "cause"), [(png(), "no character card"), (png(chara=files.CARD)[:-60], "cut off")]
)
def test_a_png_without_a_whole_card_is_refused(picture, cause):
    with pytest.raises(BadRequest, match=cause):
        read(picture)


def test_use_regex_on_a_plain_key_leaves_it_plain():
    book = card({"keys": ["C++", "a.c"], "content": "Lore.", "use_regex": True})
    assert fires(book, "I write c++") and not fires(book, "abc")


def test_decorators_are_obeyed_or_named_and_never_shown():
    notes, report = read(
        card(
            {"keys": [], "content": "@@depth 4\n@@activate\nAlways."},
            {"keys": ["a"], "content": "@@dont_activate\nNever."},
            {"keys": ["a"], "content": "Off.", "enabled": False},
        )
    )
    assert [(note.text, note.options["always"]) for note in notes] == [("Always.", True)]
    assert "@@depth" in report.warnings[0]


ZOE, HERON = "Zoë;My sister, a luthier.;person", "Heron;The billing rewrite.;project"


def rows(content, **more):
    return [(note.keywords, note.text, note.category) for note in read(content, **more)[0]]


@pytest.mark.parametrize(
    "table",
    [
        f"Keyword;Definition;Category\r\n{ZOE}\r\n;;\r\n{HERON}".encode("cp1252"),
        f"Our words;;\n\n KEYWORDS ; Definition; category;\n{ZOE};\n\n{HERON};\n".encode("utf-8-sig"),
        f"keyword;definition;category\r{ZOE}\r{HERON}".replace(";", "\t").encode("utf-16"),
        "# Exported: 2025-03-03\n# By: Ada\n" + files.FRAGMENT_TABLE,
        "sep=,\n" + files.FRAGMENT_TABLE + files.FRAGMENT_TABLE.partition("\n")[0],
        [
            {"keyword": "Zoë", "definition": "My sister, a luthier.", "category": "person"},
            {"keywords": ["Heron"], "definition": "The billing rewrite.", "category": "project"},
        ],
        {
            "Zoë": {"definition": "My sister, a luthier.", "category": "person"},
            "Heron": {"definition": "The billing rewrite.", "category": "project"},
        },
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(table):
    assert rows(table) == [
        (("Zoë",), "My sister, a luthier.", "person"),
        (("Heron",), "The billing rewrite.", "project"),
    ]


def test_an_object_of_names_and_a_cell_of_several_keywords():
    assert rows(files.FRAGMENT_NAMES)[0] == (("Zoë",), "My sister, a luthier.", None)
    assert rows('keyword,definition\n"Bo; Bobby, /b{1,2}ob/i","Two\nlines"')[0] == (
        ("Bo", "Bobby", "/b{1,2}ob/i"),
        "Two\nlines",
        None,
    )


@pytest.mark.parametrize(
    ("row", "cause"), [("Bo,A friend, from school,person", "more cells"), ('Bo,"Open', "not closed")]
)
def test_a_row_that_could_be_misread_is_refused(row, cause):
    with pytest.raises(BadRequest, match=f"line 4: .*{cause}"):
        read(files.FRAGMENT_TABLE + row + "\nAl,Next,person\n")


def test_a_definition_over_the_note_limit_is_refused():
    with pytest.raises(TooLarge, match="MEMTHRU_MAX_NOTE_BYTES"):
        read({"Bo": "x" * 70_000})
