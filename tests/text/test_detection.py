import pytest

from memthru.text.detection import UNKNOWN, is_english, language_of
from memthru.text.words import words


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("bitte vergiss meine Handynummer", "de"),
        ("Was war gestern?", "de"),
        ("mein Hund", "de"),
        ("¿dónde vivo?", "es"),
        ("no me gusta el café", "es"),
        ("j'ai mal au dos", "fr"),
        ("meu cachorro morreu", "pt"),
        ("sono allergico alle noci", "it"),
        ("waar woon ik?", "nl"),
        ("как настроить nginx proxy pass", "ru"),
        ("帮我写一个 python script for docker", "zh"),
        ("自転車は駅の前です", "ja"),
        ("gdzie ja mieszkam?", "pl"),
        ("jag bor i Stockholm med min hund", "sv"),
        ("แมวของฉันชื่ออะไร", UNKNOWN),
    ],
)
def test_a_short_message_shows_its_language(text, code):
    assert language_of(words(text)) == code
    assert not is_english(text)


def test_accents_show_a_language_that_has_no_word_list():
    assert not is_english("zapomnij mój żółty rower")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ok",
        "war movies",
        "die hard",
        "mac os update",
        "chili con carne recipe",
        "Los Angeles weather",
        "café au lait",
        "Zoë Müller",
        "what does 你好 mean?",
        "translate 'wo ist der Bahnhof' for me, I need it for a trip",
        "σ = 2 π r",
        "for (i = 0; i < n; i++) { x[i] = y; }",
    ],
)
def test_english_and_what_shows_no_language_count_as_english(text):
    assert is_english(text)
