"""Intents: the shipped heads, the example files, and fitting heads for another embedder."""

import random
import threading
from zlib import crc32

import numpy as np
import pytest

from memthru.recall import embedders, loader
from memthru.text.intents import CUTOFF, INTENTS, Intents, catalogue, examples
from memthru.text.intents.features import features
from memthru.text.intents.fit import digest_of
from memthru.text.intents.run_ons import with_run_ons
from tests.support.programs import eventually
from tests.support.server import settings_for

# None of these is among the examples.
SENTENCES = {
    "forget": "Please forget what I told you about my landlady.",
    "instruction": "From now on, give me all weights in stones.",
    "revoke": "You can go back to using headings again.",
    "statement": "My aunt keeps goats in Cumbria.",
    "identity": "I'm a locksmith and I live in Derby.",
    "preference": "I can't stand liquorice.",
    "state": "I'm revising for my sailing exam this month.",
    "change": "We sold the flat and moved to Exeter.",
    "sensitive": "I was diagnosed with lupus last winter.",
    "small_talk": "hey there, good morning!",
    "advice": "What should I bake for my neighbours?",
    "past": "What's my cousin's dog called?",
    "former": "Where did I live before Exeter?",
    "your_words": "Which tent did you recommend?",
    "count": "How many concerts have I been to this year?",
    "about_me": "What have you got stored about me so far?",
    "resume": "Let's carry on where we stopped.",
    "earlier_work": "Show me the limerick you wrote for me last week.",
    "relayed": 'My uncle texted me: "I have bought a farm."',
    "unreal": "Suppose I were a millionaire living in Monaco.",
    "story": "You are a goblin merchant and I am a weary paladin.",
    "of_home": "We live in a flat in Exeter.",
    "of_work": "I started as a locksmith at Yelland's this week.",
    "of_partner": "My girlfriend Ottilie and I split up.",
    "of_diet": "I've started eating meat again after years as a vegan.",
    "of_pet": "Our beagle Waffles is nine.",
    "of_body": "I sprained my knee on the stairs.",
    "of_plan": "We booked Malta for the 4th to the 11th of May.",
    "of_vehicle": "I drive an old Mondeo estate.",
}
NO_REQUESTS = [
    "Can you get my address from your records?",
    "Don't hold the rows in memory, write them to disk.",
    "I forgot my umbrella at the station.",
    "Please don't forget my daughter's birthday.",
    "Remove my phone number from the poster.",
]


@pytest.fixture(scope="module")
def english():
    return embedders.OnnxEmbedder(embedders.on_disk("english") or embedders.download("english"))


@pytest.fixture(scope="module")
def intents(english):
    heads = catalogue.find(english.passages, "under any name")
    assert heads is not None
    return Intents(heads)


def test_the_shipped_heads_are_as_new_as_the_examples():
    digest = digest_of(with_run_ons(examples.load()))
    stale = [name for name in (*catalogue.BUILT_IN, "words") if catalogue.shipped(name).digest != digest]
    assert not stale, "run `python -m benchmarks.intents.fit`"


def test_no_sentence_is_an_example_twice_or_also_a_test():
    written = [one.sentence.casefold() for one in examples.load()]
    assert len(set(written)) == len(written)
    assert not {sentence.casefold() for sentence in (*SENTENCES.values(), *NO_REQUESTS)}.intersection(written)


@pytest.mark.parametrize("intent", INTENTS)
def test_an_intent_is_heard_in_its_sentence_and_not_in_a_question_of_fact(english, intents, intent):
    sentences = [SENTENCES[intent], "How deep is the Baltic Sea?"]
    own, other = intents.heard(sentences, english.passages(sentences))
    assert intent in own
    assert not other


def test_what_only_resembles_a_request_to_forget_is_none(english, intents):
    assert intents.scores(NO_REQUESTS, english.passages(NO_REQUESTS))["forget"].max() < CUTOFF


def test_a_score_depends_neither_on_the_batch_nor_on_the_vectors_scale(english, intents):
    sentences = list(SENTENCES.values())
    vectors = english.passages(sentences)
    together = intents.scores(sentences, vectors)
    for place, sentence in enumerate(sentences):
        stored = np.rint(vectors[place] * 127 / np.abs(vectors[place]).max()).astype(np.int8)
        alone = intents.scores([sentence], stored[None])
        assert all(abs(alone[intent][0] - together[intent][place]) < 0.03 for intent in INTENTS)


def test_a_sentence_without_a_vector_is_read_by_its_words(intents):
    sentences = ["bitte vergiss meinen Vermieter", "thanks, bye!"]
    request, thanks = Intents().heard(sentences)
    assert "forget" in request and thanks == {"small_talk"}
    assert intents.heard(sentences, np.zeros((2, 384), np.int8)) == [request, thanks]


def test_any_text_gets_a_score_from_a_bounded_number_of_features():
    chance = random.Random(1)
    pieces = ["", " ", "\n", "\0", "\ud800", "ﷺ", "忘", "é", "forget ", "?", "😀", "9", "x" * 50]
    texts = ["".join(chance.choices(pieces, k=size)) for size in (0, 1, 2, 5, 50, 100_000) for _ in range(3)]
    assert all(((scores >= 0) & (scores <= 1)).all() for scores in Intents().scores(texts).values())
    assert len(features([" ".join(f"w{chance.getrandbits(40):x}" for _ in range(50_000))]).buckets) < 300
    assert Intents().heard([]) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[forgte]\nForget it.", "line 1: forgte is not an intent"),
        ("\nHello.", "line 2: a sentence needs a heading"),
    ],
)
def test_a_faulty_example_file_names_the_line(text, cause):
    with pytest.raises(ValueError, match=cause):
        list(examples.parse(text, "forget"))


def test_a_run_on_has_the_intents_of_both_parts_and_is_no_small_talk():
    lines = examples.parse(
        "[small_talk]\nhello\n[statement ?state]\nI keep bees\n[past]\nwho am I", "everyday"
    )
    for one in with_run_ons([one._replace(fold=0) for one in lines])[3:]:
        assert ("statement" in one.intents) == ("state" in one.undecided) == ("bees" in one.sentence)
        assert ("past" in one.intents) == ("who" in one.sentence)
        assert "small_talk" not in one.intents


class Letters:
    """An embedder that no shipped head fits: it counts runs of three letters."""

    def __init__(self, width=48):
        self.width, self.texts = width, 0

    def __call__(self, texts):
        self.texts += len(texts)
        rows = np.ones((len(texts), self.width), np.float32)
        for row, text in zip(rows, texts, strict=True):
            np.add.at(row, [crc32(text[at : at + 3].encode()) % self.width for at in range(len(text))], 1)
        return embedders.unit(rows)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder, and a twentieth of the examples, so that a fit takes a moment."""
    few = examples.load(multilingual=False)[::20]
    monkeypatch.setattr(examples, "load", lambda multilingual: few)
    monkeypatch.setattr(catalogue.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"


def test_another_embedders_heads_are_fitted_once_and_cached(cache):
    embed = Letters()
    assert catalogue.find(embed, "letters") is None
    catalogue.learn(embed, "letters", False, lambda: False)

    embed.texts = 0
    sentences = ["Please forget my postcode.", "How deep is the Baltic Sea?"]
    request, other = Intents(catalogue.find(embed, "letters")).scores(sentences, embed(sentences))["forget"]
    assert request >= CUTOFF > other
    assert embed.texts == len(catalogue.PROBES) + 2

    assert catalogue.find(Letters(40), "letters") is None, "another model under the same name"
    (path,) = cache.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:1000])
    assert catalogue.find(embed, "letters") is None


def test_a_fit_can_be_stopped_and_needs_no_cache(cache, caplog):
    embed = Letters()
    assert catalogue.learn(embed, "letters", False, lambda: embed.texts > 0) is None
    assert embed.texts == 64
    cache.write_text("not a folder")
    assert catalogue.learn(embed, "letters", False, lambda: False) is not None
    assert "cannot be cached" in caplog.text


def test_a_server_learns_the_heads_in_the_background(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "_LEARN_AFTER", 0)
    embed, ready, go_on = Letters(), threading.Event(), threading.Event()
    one = loader.Loader(
        "upstream:letters",
        settings_for(tmp_path),
        lambda model, texts, patience: embed(texts).tolist(),
        lambda _: (ready.set(), go_on.wait()),
    )
    one.start()
    try:
        assert ready.wait(60)
        assert one.meaning.intents.heads is None
        assert one.meaning.intents_of(["Please forget my postcode."])["forget"][0] >= CUTOFF
        go_on.set()
        eventually(lambda: one.meaning.intents.heads is not None, "the heads", 120)
    finally:
        go_on.set()
        one.close()
