"""Words as the keyword index knows them: folded, stemmed and hashed, in any script."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from zlib import crc32

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces; Hangul joins its particles to the word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
# The scripts of India write vowels as marks, which \w leaves out.
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]){{1,40}}")
_ASCII_WORD = re.compile(r"[a-z0-9]{1,40}")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_LATIN = re.compile("[a-z\u00c0-\u024f\u1e00-\u1eff]")
_HAN_GRAMMAR = frozenset("的了是我你他她它们吗呢吧啊在有和就不也都很什么这那个一好叫要会说请些上下来去私何")
_STEMMERS = (("\u0370", "\u03ff", "greek"), ("\u0400", "\u04ff", "russian"), ("\u0600", "\u06ff", "arabic"))

ENGLISH = frozenset(
    """a about after again all also am an and any anything are aren as at be because been before being both but
    by can could couldn d did didn do does doesn doing don dont down during each ever for from had has hasn
    have haven having he her here hers herself him himself his how i if im in into is isn it its ive just ll m
    me might mine more most much my myself no nor not now of off on once only or other our ours out over own
    please re s same shall she should so some something such t than that the their theirs them then there
    these they this those through to too u under until up ur us ve very was wasn we were what whats when
    where which while who whom whose why will with would wouldn you your yours""".split()
)
# Spanish, Portuguese, French, Italian, German, Dutch and Russian, less those that are English words too.
FOREIGN = (
    frozenset(
        """el la los las un una uno unos de del al que y en es por para con mi mis tu su se lo le les como cual donde
    cuando quien muy pero esta este estoy soy tengo yo o os uma um da dos das na em nao meu minha eu voce com qual
    onde quando sou tenho e et une des du je j il elle nous vous est suis mon ma mes ton ce cette qui quel quelle
    ou dans pas ne sur avec au c l qu di che non mio mia sono gli della nel ich der das den dem ein eine einen
    und ist bin mein meine meinen meiner nicht mit von zu auf fur wie wo wer wann habe sie wir auch im ik het
    een mijn niet wat waar zijn и в на не я с что как это мои моя мое моего моеи мою меня мне у а по где кто
    когда ты он она""".split()
    )
    - ENGLISH
)
_IRREGULAR = {
    form: forms.split()[0]
    for forms in """go went gone|buy bought|meet met|take took taken|get got gotten|make made|see saw seen
    |give gave given|find found|write wrote written|run ran|win won|lose lost|begin began begun|eat ate eaten
    |drive drove driven|fly flew flown|teach taught|tell told|say said|think thought|feel felt|keep kept
    |bring brought|build built|sell sold|spend spent|pay paid|send sent|speak spoke spoken|come came
    |choose chose chosen|break broke broken|draw drew drawn|sing sang sung|swim swam|sleep slept|hear heard
    |wear wore worn|grow grew grown|know knew known|catch caught|ride rode|drink drank|hold held|tooth teeth
    |foot feet|kid child children|mother mom mum mommy|father dad daddy|favorite favourite fav fave
    |picture photo photos pic pics|birthday bday|allergy allergic allergies|movie film films""".split("|")
    for form in forms.split()[1:]
}

_threads = threading.local()


def words(text: str) -> list[str]:
    """The words of a text, in lower case and without accents."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _WORD.findall(unicodedata.normalize("NFC", bare))


def terms(found: Iterable[str], known: dict[str, tuple[int, ...]] | None = None) -> list[int]:
    """The terms of these words, repeats included. `known` saves work across the texts of one batch."""
    known = {} if known is None else known
    result: list[int] = []
    for word in found:
        hashes = known.get(word)
        if hashes is None:
            hashes = known[word] = tuple(map(term_of, _pieces(word)))
        result += hashes
    return result


def term_of(piece: str) -> int:
    return crc32(piece.encode())


def stem(word: str) -> str:
    language = next((name for first, last, name in _STEMMERS if first <= word[0] <= last), "english")
    return str(_stemmer(language).stemWord(_IRREGULAR.get(word, word)))


def is_foreign(found: list[str]) -> bool:
    """Whether an embedder that knows only English would make noise of these words."""
    letters = "".join(word for word in found if not word.isdigit())
    if not letters.isascii() and len(_LATIN.findall(letters)) < 0.6 * len(letters):
        return True
    foreign = sum(word in FOREIGN for word in found)
    return foreign >= 2 and foreign > sum(word in ENGLISH for word in found if len(word) > 1)


def _pieces(word: str) -> list[str]:
    if word in ENGLISH or word in FOREIGN:
        return []
    if _IS_UNSPACED.match(word):
        # Pairs of characters stand in for words. One Han character, or one syllable of Hangul, can be a word.
        pairs = [word[place : place + 2] for place in range(len(word) - 1)]
        singles = [one for one in word if "\u3400" <= one < "\uac00" and one not in _HAN_GRAMMAR]
        singles += [word[0]] if "\uac00" <= word[0] <= "\ud7af" else []
        return [pair for pair in pairs if not all(map(_is_grammar, pair)) or len(word) == 2] + singles
    return [stem(word)]


def _is_grammar(character: str) -> bool:
    return character in _HAN_GRAMMAR or character in "のはをがにですかまたとも"


def _stemmer(language: str) -> "Stemmer.Stemmer":
    """One for each thread, as Snowball asks, and without its cache, which would keep forgotten words."""
    if not hasattr(_threads, language):
        setattr(_threads, language, Stemmer.Stemmer(language, 0))
    return getattr(_threads, language)
