import pytest

from memthru.text.terms import language_terms, other_terms, terms
from memthru.text.words import without_stop_words, words


@pytest.mark.parametrize(
    ("note", "asked"),
    [
        ("We adopted two puppies", "puppy"),
        ("Ich war mit den Kindern im Zoo", "Kinder"),
        ("Wir haben zwei Bücher gekauft", "Buch"),
        ("Mi hermana trabaja en un banco", "trabajo"),
        ("Tengo dos canciones nuevas", "canción"),
        ("Je suis mariée avec Paul", "marié"),
        ("Nous avons deux chevaux", "cheval"),
        ("Eu tenho duas reuniões", "reunião"),
        ("Ho due gatti e un cane", "gatto"),
        ("Сестра живёт в Казани", "сестрой"),
        ("Купил новый телефон", "нового"),
        ("Zwei Hunde", "Hunde"),
    ],
)
def test_one_word_of_a_question_meets_its_other_form_in_a_note(note, asked):
    [word] = words(asked)
    assert {*terms([word]), *other_terms(word)} & {*terms(words(note)), *language_terms(words(note))}


def test_an_english_note_has_no_other_terms():
    assert language_terms(words("The pasta was good and my son ate a ton of it")) == []


def test_a_stop_word_of_one_language_stays_a_keyword_where_it_means_something():
    assert without_stop_words(words("my son saw a war movie in LA"), None) == [
        "son",
        "saw",
        "war",
        "movie",
        "la",
    ]
    assert without_stop_words(words("Wo wohnt meine Schwester?"), None) == ["wohnt", "schwester"]
