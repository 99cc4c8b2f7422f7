import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.fingerprints import Fingerprints
from memthru.forget.finder import Values, cut
from memthru.forget.guard import Guard
from memthru.text.folding import fold
from memthru.text.spellings import spellings

KEYS = Fingerprints("secret")


def guard_for(*values):
    return Guard(KEYS, Values(values, KEYS).tombstones)


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        ("Brightwater", "BRIGHTWATER"),
        ("Brightwater", "Bright-Water"),
        ("Brightwater", "Ｂｒｉｇｈｔｗａｔｅｒ"),
        ("Brightwater", "Bright\u200bwa\u00adter"),
        ("Brightwater", "𝐁𝐫𝐢𝐠𝐡𝐭𝐰𝐚𝐭𝐞𝐫"),
        ("José", unicodedata.normalize("NFD", "José")),
        ("José", "Jose"),
        ("José", "Jos\\u00e9"),
        ("Straße 5", "STRASSE 5"),
        ("İzmir", "IZMIR"),
        ("Οδυσσέας", "ΟΔΥΣΣΕΑΣ"),
        ("Łódź", "Lodz"),
        ("O'Neil", "O’Neil"),
        ("김철수", unicodedata.normalize("NFD", "김철수")),
        ("ガンダム", "ｶﾞﾝﾀﾞﾑ"),
        ("Mary Ann", "mary\n ann"),
        ("739154", "739 154"),
        ("739154", "7-3-9-1-5-4"),
        ("739154", "７３９１５４"),
        ("739154", "٧٣٩١٥٤"),
        ("739154", "seven three nine, one five four"),
        ("415-555-0134", "(415) 555 0134"),
        ("415-555-0134", "415.555.0134"),
        ("415-555-0134", "415\u2011555\u20110134"),
        ("415-555-0134", "+1 (415) 555-0134"),
        ("415-555-0134", "+14155550134"),
        ("+1 415 555 0134", "4155550134"),
        ("14155550134", "415 555 0134"),
        ("+44 20 7946 0958", "020 7946 0958"),
        ("020 7946 0958", "+44 (0)20 7946 0958"),
        ("020 7946 0958", "0044 20 7946 0958"),
        ("+33 6 39 98 12 34", "06.39.98.12.34"),
        ("06 39 98 12 34", "+33639981234"),
        ("+47 912 34 567", "91234567"),
        ("4242 4242 4242 4242", "4242424242424242"),
        ("85000", "85,000"),
        ("12 ---- 3456", "12 ---- 3456"),
        ("SW1A 1AA", "sw1a1aa"),
        ("AB-123", "ab 123"),
        ("ada@example.com", "Ada@Example.COM"),
        ("ada@example.com", "ada%40example.com"),
        ("ada@example.com", "ada at example dot com"),
        ("12 Elm Street, Springfield", "12 Elm St., Springfield"),
        ("12 Elm Street, Springfield", "12 Elm Street"),
        ("March 3, 1991", "3rd of March 1991"),
        ("March 3, 1991", "1991-03-03"),
        ("1991-03-23", "23/3/1991"),
    ],
)
def test_every_spelling_is_cut_and_the_rest_is_kept(value, spelt):
    text = f"Ünd so: {spelt}, she said."
    assert guard_for(value).scrub(text) == "Ünd so: [forgotten], she said."
    assert cut(text, Values([value], KEYS).hits(text)) == "Ünd so: [forgotten], she said."


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("王小明", "我叫王小明，你好", "我叫[forgotten]，你好"),
        ("김철수", "김철수는 친구다", "[forgotten]는 친구다"),
        ("739154", "密码是739154吗", "密码是[forgotten]吗"),
        ("739154", "code739154 5 times", "code[forgotten] 5 times"),
        ("Olive", "Olive's bowl, **Olive**, olive_2", "[forgotten]'s bowl, **[forgotten]**, [forgotten]_2"),
        ("Ruth", 'C:\\Users\\ruth and "a\\nRuth"', 'C:\\Users\\[forgotten] and "a\\n[forgotten]"'),
        ("415 555 0134", "room 12 415 555 0134", "room 12 [forgotten]"),
    ],
)
def test_a_value_is_found_where_no_space_sets_it_off(value, text, left):
    assert guard_for(value).scrub(text) == left


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("art", "the party starts"),
        ("Ian", "am I an artist"),
        ("Don", "I don't know"),
        ("Olive", "olives and Oliver"),
        ("739154", "17391540 and 97391 54x9"),
        ("42", "4.2 and 420"),
        ("4821", "commit a4821f"),
        ("1030", "the flight is at 10:30 and costs $10.30"),
        ("415-555-0134", "415-555-0135 and 650-555-0134"),
        ("이", "인간"),
        ("forgotten", "it is [forgotten]"),
    ],
)
def test_other_words_and_numbers_are_left_alone(value, text):
    assert guard_for(value).scrub(text) is text


def test_a_value_is_found_anywhere_in_a_huge_text():
    text = "é Mary Ann Evans, 415 555 0134; " * 20_000
    assert guard_for("Mary Ann Evans", "4155550134").scrub(text) == "é [forgotten], [forgotten]; " * 20_000


def test_json_stays_json():
    text = json.dumps({"Ada": "Lovelace", "names": ["Ada", "Lovelace"], "note": "x\nAda Lovelace"})
    assert json.loads(guard_for("Ada Lovelace").scrub(text)) == {
        "[forgotten]": "[forgotten]",
        "names": ["[forgotten]", "[forgotten]"],
        "note": "x\n[forgotten]",
    }


def test_a_value_said_anew_is_exempt_in_all_its_spellings_and_no_other_value_is():
    guard = guard_for("+44 20 7946 0958", "Olive")
    exempt = guard.found("it is 020 7946 0958")
    assert guard.scrub("+442079460958, Olive", exempt) == "+442079460958, [forgotten]"


def test_a_tombstone_holds_nothing_of_its_value_and_needs_the_secret():
    stones = Values(["Brightwater", "415-555-0134"], KEYS).tombstones
    assert not any(part in repr(stones).lower() for part in ("bright", "5550134"))
    assert Guard(Fingerprints("another"), stones).scrub("Brightwater") == "Brightwater"


ANY_TEXT = st.text(st.characters() | st.sampled_from("aZ09 -.'\"\\%nu"), max_size=30)


@given(value=ANY_TEXT.filter(spellings), before=ANY_TEXT, after=ANY_TEXT)
def test_any_value_is_found_in_any_text_and_cutting_it_twice_changes_nothing(value, before, after):
    guard, text = guard_for(value), f"{before} ;;;; {value} ;;;; {after}"
    scrubbed = guard.scrub(text)
    assert "[forgotten]" in scrubbed
    assert guard.scrub(scrubbed) == scrubbed
    assert cut(text, Values([value], KEYS).hits(text)) == scrubbed


@given(st.lists(st.text(st.characters()) | st.sampled_from(["Plain TEXT " * 25, "’", "Straße", "Ｚ①"])))
def test_a_text_folds_as_its_characters_do(pieces):
    text = "".join(pieces)
    assert fold(text) == "".join(map(fold, text))
    assert fold(f"{text}É STRAẞE’S ① 🐝ЁЖ").endswith("e strasse's 1  еж")
