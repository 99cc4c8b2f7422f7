"""An embedder with what recall must know of it: its scale, its languages and the topics of a life."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memthru.notes import Note
from memthru.recall import passages, traits
from memthru.recall.embedders import Embedder, Floats
from memthru.text.detection import language_of
from memthru.text.intents import Intent, Intents, catalogue
from memthru.text.words import words as words_of

_TOPICS = tomllib.loads(files("memthru.text").joinpath("life_topics.toml").read_text("utf-8"))
TOPICS = tuple(_TOPICS)
HEADS: tuple[Intent, ...] = (
    "statement",
    "identity",
    "state",
    "change",
    "preference",
    "instruction",
    "sensitive",
    "small_talk",
    "past",
    "resume",
)
"""What the index knows of each sentence. A change here or to the topics needs a new `passages.RECIPE`."""

# The scale that weights and thresholds assume, close to the default embedder's own: the mean cosine between a
# question and a statement of different topics, and of one topic. Every embedder's cosines are mapped onto it.
_APART, _TOGETHER = 0.085, 0.29
_TRANSLATIONS = (
    ("my dog is ill", "我的狗生病了"),
    ("I work at a bank", "я работаю в банке"),
    ("we are going to the sea in summer", "wir fahren im Sommer ans Meer"),
)
# The rest of a longer note is found by keyword alone. Embedding all of a reply would be most of a turn's cost.
_MOST_ROWS, _REPLY_CHARACTERS = 256, 256


class QueryVector(NamedTuple):
    topics: dict[int, float]
    """The few topics that a prompt is on. The shares add up to 1 where there is no doubt of it."""
    breadth: float
    """1 for a question about a topic as a whole ("any hobbies?"), 0 for one about a particular thing."""
    nearest: float
    """Its nearness to the nearest topic, which is low for a prompt that has nothing to do with anyone's life."""


class _Examples:
    """Example lines, grouped by topic."""

    def __init__(self, embedder: Embedder, side: str) -> None:
        sizes = [len(topic[side]) for topic in _TOPICS.values()]
        self.topic_of = np.repeat(np.arange(len(sizes)), sizes)
        self.lines = embedder.passages([line for topic in _TOPICS.values() for line in topic[side]])
        self._starts = [0, *accumulate(sizes[:-1])]
        self._centres = np.add.reduceat(self.lines, self._starts) / np.array(sizes, np.float32)[:, None]

    def nearness(self, vectors: Floats) -> Floats:
        """To each topic: half by its nearest line, half by its lines on average."""
        nearest = np.maximum.reduceat(vectors @ self.lines.T, self._starts, axis=-1)
        return np.asarray((nearest + vectors @ self._centres.T) / 2, np.float32)


class Meaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._asked, self._said = _Examples(embedder, "asked"), _Examples(embedder, "said")
        self.width = self._said.lines.shape[1]
        self.stride = self.width + len(TOPICS) + len(HEADS)
        self.label = f"{embedder.name}/{self.width}/{passages.RECIPE}"
        """Stored with each vector. Only vectors with this label are ever compared with this embedder's."""
        self.intents = Intents(catalogue.find(embedder.passages, embedder.name))

        cosines = self._asked.lines @ self._said.lines.T
        same = self._asked.topic_of[:, None] == self._said.topic_of
        self._apart = float(cosines[~same].mean())
        gap = float(cosines[same].mean()) - self._apart
        # An embedder that cannot tell the topics apart gives nothing to measure its scale by.
        self.gain = (_TOGETHER - _APART) / gap if gap > 0.01 else 1.0
        pairs = embedder.passages([text for pair in _TRANSLATIONS for text in pair])
        self.multilingual = float(self.scaled((pairs[::2] * pairs[1::2]).sum(axis=1)).mean()) > 0.4 or (
            embedder.name.startswith("upstream:") and gap <= 0.01
        )

    def scaled(self, cosines: Floats) -> Floats:
        return cosines * self.gain + (_APART - self._apart * self.gain)

    def knows(self, words: list[str]) -> bool:
        return self.multilingual or language_of(words) in ("en", None)

    def of_query(self, text: str) -> Floats | None:
        return self._embedder.query(text) if self.knows(words_of(text)) else None

    def learn_intents(self, stopped: Callable[[], bool]) -> None:
        """Fit this embedder's heads, which takes minutes. Until then, sentences are read by their words alone."""
        embedder = self._embedder
        self.intents.heads = catalogue.learn(embedder.passages, embedder.name, self.multilingual, stopped)

    def intents_of(self, sentences: Sequence[str], urgent: bool = False) -> dict[Intent, Floats]:
        """Embeds the sentences and scores them. What the embedder cannot read is scored by its words."""
        return self.intents.scores(sentences, self._vectors(sentences, urgent))

    def _vectors(self, sentences: Sequence[str], urgent: bool = False) -> Floats:
        """Zeros for a sentence that the embedder cannot read."""
        vectors = np.zeros((len(sentences), self.width), np.float32)
        if known := [place for place, text in enumerate(sentences) if self.knows(words_of(text))]:
            vectors[known] = self._embedder.passages([sentences[place] for place in known], urgent)
        return vectors

    def of_notes(self, notes: Sequence[Note]) -> list[bytes]:
        """Each note's rows as they are stored, in signed bytes: a sentence's vector, its topics and its heads."""
        texts = [self._embedded_texts(note) for note in notes]
        flat = [text for some in texts for text in some]
        vectors = self._vectors(flat)
        topics = self._topics_of(vectors) * vectors.any(axis=1, keepdims=True)
        rows = np.hstack((quantised(vectors), topics, hundredths(self.intents.scores(flat, vectors))))
        ends = list(accumulate(map(len, texts)))
        return [rows[end - len(some) : end].tobytes() for some, end in zip(texts, ends, strict=True)]

    def _embedded_texts(self, note: Note) -> list[str]:
        """What stands for each of a note's first rows. The first carries the quote and cues, if they can be read."""
        if note.kind == "fragment":
            return []
        texts = [note.text[start:end].strip() for start, end in passages.spans_of(note)[:_MOST_ROWS]]
        if note.source == "replied":
            texts = [texts[0][:_REPLY_CHARACTERS]]
        if (cues := traits.cues_of(note)) and self.knows(words_of(cues)):
            texts[0] += f" {cues}"
        return texts

    def _topics_of(self, vectors: Floats) -> NDArray[np.int8]:
        """How much each sentence is on each topic, in hundredths: less if another is nearer, or all are near."""
        near = self.scaled(self._said.nearness(vectors))
        clear = near - 0.4 * (near.max(axis=1, keepdims=True) - near) - near.mean(axis=1, keepdims=True)
        shares: NDArray[np.int8] = np.clip(np.rint((clear + 0.13) * 100), -100, 100).astype(np.int8)
        return shares

    def topics_asked(self, vector: Floats) -> QueryVector:
        near = self.scaled(self._asked.nearness(vector))
        best = np.argsort(-near)[:3].tolist()
        nearest = float(near[best[0]])
        shares = np.exp((near[best] - nearest) / 0.05)
        shares *= min(1.0, (nearest - 0.2) / 0.3) / shares.sum()
        topics = {topic: share for topic, share in zip(best, shares.tolist(), strict=True) if share > 0.04}
        return QueryVector(topics, min(1.0, max(0.0, (nearest - 0.4) / 0.3)), nearest)


def quantised(vectors: Floats) -> NDArray[np.int8]:
    """Each vector scaled so that its largest number fills a signed byte."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    values: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return values


def hundredths(scores: Mapping[Intent, Floats]) -> NDArray[np.int8]:
    """The scores of `HEADS`, with a row for each sentence."""
    return np.rint(np.stack([scores[head] for head in HEADS], axis=1) * 100).astype(np.int8)


def heard_in(text: str, meaning: Meaning | None, vector: Floats | None) -> dict[Intent, float]:
    """A prompt's intents: by its vector and its words, or by its words alone."""
    intents = meaning.intents if meaning else Intents()
    scores = intents.scores([text], None if vector is None else vector[None])
    return {intent: float(score[0]) for intent, score in scores.items()}
