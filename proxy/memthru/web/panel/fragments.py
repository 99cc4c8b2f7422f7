"""The Fragments page: definitions by category, their editor, and a box to try a sentence in."""

from itertools import groupby
from typing import Any

from starlette.responses import Response

from memthru.memory import notes
from memthru.recall.fragments.options import FragmentOptions
from memthru.web.panel import words
from memthru.web.panel.keywords import split_keywords
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_PAGE = 50
_MOST_FIRED = 30


def fragment_fields(visit: Visit) -> dict[str, Any]:
    """The editor's form as the fields of a note."""
    priority = visit.number("priority", "the priority")
    options = {
        "secondary": split_keywords(visit.text("secondary")),
        "logic": visit.one_of("logic", words.LOGIC) or "any",
        "priority": FragmentOptions().priority if priority is None else priority,
        "scan_depth": visit.number("scan_depth", "the number of messages"),
        "always": visit.flag("always"),
        "case_sensitive": visit.flag("case_sensitive"),
        "whole_words": not visit.flag("part_words"),
        "enabled": not visit.flag("off"),
    }
    keywords = split_keywords(visit.text("keywords"))
    return {
        "text": visit.text("text"),
        "keywords": keywords,
        "category": visit.text("category"),
        "options": options,
    }


@page("GET", "/ui/fragments")
def fragments(visit: Visit) -> Response:
    category = "" if visit.flag("uncategorised") else visit.text("category") or None
    offset = max(visit.number("skip", "skip") or 0, 0)
    found = visit.here.fragments.listed(category, offset, _PAGE + 1)
    return visit.show(
        "fragments.html",
        categories=visit.here.fragments.categories(),
        category=category,
        groups=[(name, list(group)) for name, group in groupby(found[:_PAGE], lambda note: note.category)],
        skip=offset + _PAGE if len(found) > _PAGE else None,
    )


@page("POST", "/ui/fragments")
def add(visit: Visit) -> Response:
    visit.here.notes.add(notes.Draft(kind="fragment", **fragment_fields(visit)))
    return visit.go("/ui/fragments")


@page("POST", "/ui/fragments/try")
def fired(visit: Visit) -> Response:
    sentence = visit.text("sentence")
    found = visit.here.fragments.firing(sentence, _MOST_FIRED) if sentence else None
    sent = {reason.note.id for reason in visit.here.search.as_turn(sentence).reasons} if found else set()
    dropped = [note.id for note, _ in found or () if note.id not in sent and not note.pinned]
    return visit.show("parts/fired.html", fired=found, dropped=dropped)
