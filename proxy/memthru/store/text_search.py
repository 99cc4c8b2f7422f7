"""Reading all of a space's words quickly. The database runs each page of notes together, and few are opened."""

from collections.abc import Callable, Iterator

from sqlalchemy import JSON, BigInteger, Text, bindparam, case, cast, func, select

from memthru.notes import Space
from memthru.store.copies import NOTE_WORDS
from memthru.store.database import Connection
from memthru.store.tables import notes

_PAGE, _LAST = 1000, 2**63 - 1
# Longer texts could together pass the size of one string. This mark stands for one, and opens its page.
_LONGEST, _LEFT_OUT = 20_000, "\x01"

_AFTER = (notes.c.space == bindparam("space")) & (notes.c.version > bindparam("after"))
_IN_PAGE = _AFTER & (notes.c.version <= bindparam("until", type_=BigInteger))
_DETAILS = [
    cast(column, Text) if isinstance(column.type, JSON) else column
    for column in (notes.c[name] for name in NOTE_WORDS if name != "text")
]
_TEXT = case((func.length(notes.c.text) > _LONGEST, _LEFT_OUT), else_=notes.c.text)

_PAGE_END = select(notes.c.version).where(_AFTER).order_by(notes.c.version).offset(_PAGE).limit(1)
_AT_ONCE = select(*(func.aggregate_strings(words, " ") for words in (_TEXT, *_DETAILS))).where(_IN_PAGE)
_BY_NOTE = select(notes.c.id, notes.c.text, *_DETAILS).where(_IN_PAGE)


def ids_matching_text(
    conn: Connection, space: Space, glance: Callable[[str], bool], since: int = 0
) -> Iterator[str]:
    """The ids of the notes written after a version whose words, run together, pass the test.

    It must also pass any text that holds such words, because it is tried on many notes at once first.
    """
    while since < _LAST:
        # A note that changes meanwhile moves to a later version, so none is passed over.
        page = {"space": space.id, "after": since}
        since = page["until"] = conn.execute(_PAGE_END, page).scalar() or _LAST
        together = " ".join(filter(None, conn.execute(_AT_ONCE, page).one()))
        if _LEFT_OUT in together or glance(together):
            for id_, *words in conn.execute(_BY_NOTE, page):
                if glance(" ".join(filter(None, words))):
                    yield id_
