"""One note: where it came from, and what a person can do to it in place."""

import hashlib

from starlette.responses import Response

from memthru.errors import Conflict
from memthru.memory import forgets
from memthru.notes import Note
from memthru.recall.fragments.options import rules_of
from memthru.web.panel.fragments import fragment_fields
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit


@page("GET", "/ui/notes/{id}")
def show(visit: Visit) -> Response:
    note = _note(visit)
    if visit.partial:
        return _changed(visit, note, "")
    origins = visit.here.notes.origins(note)
    history = visit.here.notes.history(note)
    return visit.show("note.html", note=note, origins=origins, history=history)


@page("GET", "/ui/notes/{id}/edit")
def editor(visit: Visit) -> Response:
    note = _note(visit)
    return visit.show("parts/editor.html", note=note, was=_edition(note))


@page("POST", "/ui/notes/{id}/edit")
def edit(visit: Visit) -> Response:
    note = _note(visit)
    if visit.text("was") not in ("", _edition(note)):
        raise Conflict("this note was changed elsewhere, so nothing was saved; cancel to see it as it is now")
    if note.kind == "fragment":
        fields = fragment_fields(visit)
    else:
        name = "value" if note.key else "text"
        fields = {name: visit.text(name)}
        if visit.flag("sensitive") != bool(note.sensitive):
            fields["sensitive"] = visit.flag("sensitive")
    note, warnings = visit.here.notes.correct(note.id, **fields)
    return _changed(visit, note, " ".join(["Saved.", *map(visit.plain, warnings)]))


@page("POST", "/ui/notes/{id}/pin")
def pin(visit: Visit) -> Response:
    note = visit.here.notes.pin(visit.id, visit.flag("on"))
    if warnings := visit.here.notes.warnings(note):
        return _changed(visit, note, visit.plain(f"pinned, but {warnings[0]}"))
    return _changed(visit, note, "Pinned. It goes with every chat." if note.pinned else "Unpinned.")


@page("POST", "/ui/notes/{id}/confirm")
def confirm(visit: Visit) -> Response:
    note = visit.here.notes.confirm(visit.id, visit.flag("on"))
    return _changed(visit, note, "Confirmed as right." if note.confirmed else "No longer confirmed.")


@page("POST", "/ui/notes/{id}/mark")
def mark(visit: Visit) -> Response:
    note = visit.here.notes.mark(visit.id, visit.flag("helpful"))
    return visit.show("parts/marked.html", note=note)


@page("GET", "/ui/notes/{id}/delete")
def ask_to_delete(visit: Visit) -> Response:
    note = _note(visit)
    return visit.show("parts/delete.html", note=note, others=_going_with(visit, note))


@page("POST", "/ui/notes/{id}/delete")
def delete(visit: Visit) -> Response:
    note = _note(visit)
    gone = _going_with(visit, note)
    visit.here.forgets.forget(ids=[note.id], confirm=True)
    response = visit.show("parts/deleted.html", "Deleted.", note=note, gone=gone)
    response.headers["HX-Trigger"] = "notes-changed"
    return response


def _edition(note: Note) -> str:
    """Stands for all that the editor can change."""
    rules = rules_of(note.options).stored() if note.kind == "fragment" else None
    return hashlib.sha256(
        ascii((note.text, note.value, note.keywords, note.category, bool(note.sensitive), rules)).encode()
    ).hexdigest()


def _note(visit: Visit) -> Note:
    return visit.here.notes.get(visit.id)


def _going_with(visit: Visit, note: Note) -> list[Note]:
    preview = visit.here.forgets.forget(ids=[note.id], dry_run=True)
    assert isinstance(preview, forgets.Receipt), "a dry run is never held"
    return [other for other in preview.notes if other.id != note.id and not other.hidden]


def _changed(visit: Visit, note: Note, notice: str) -> Response:
    response = visit.show("parts/entry.html", notice, note=note)
    response.headers["HX-Trigger"] = "notes-changed"
    return response
