"""The Import and export page."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, cast

from starlette.responses import Response, StreamingResponse

from memthru.errors import BadRequest, MemthruError
from memthru.web.api.files import download, receive_upload
from memthru.web.panel.pages import page
from memthru.web.panel.protection import HEADERS
from memthru.web.panel.render import markup
from memthru.web.panel.visit import Visit

if TYPE_CHECKING:
    from memthru.files.times import DateOrder

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.25


@page("GET", "/ui/files")
def files(visit: Visit) -> Response:
    return visit.show("files.html", can_extract=_can_extract(visit), recent=visit.here.files.recent_imports())


@page("GET", "/ui/export")
def export(visit: Visit) -> Response:
    markdown = visit.one_of("format", ("jsonl", "markdown")) == "markdown"
    response = download(visit.here, "markdown" if markdown else "jsonl")
    response.headers.update(HEADERS)
    return response


@page("POST", "/ui/import", upload=True)
async def import_file(visit: Visit) -> Response:
    """Answers in lines of JSON: the share done, as it grows, and last the report as HTML.

    Progress travels in the same response, so it needs no state that another replica would lack.
    """
    if visit.flag("extract") and not _can_extract(visit):
        raise BadRequest("picking out facts is not available here")
    with ExitStack() as stack:
        upload = stack.enter_context(visit.here.files.scratch())
        await receive_upload(visit.request, upload)
        stack.pop_all()
    progress = _Progress()
    work = asyncio.get_running_loop().run_in_executor(None, _import, visit, upload, progress)
    headers = HEADERS | {"X-Accel-Buffering": "no"}
    return StreamingResponse(_lines(work, progress), headers=headers, media_type="application/x-ndjson")


@page("POST", "/ui/imports/{id}/undo")
def undo_import(visit: Visit) -> Response:
    removed = visit.here.files.undo_import(visit.id)
    return visit.show("parts/import_undone.html", removed=removed)


class _Progress:
    share: float | None = None

    def __call__(self, done: float, total: float | None) -> None:
        self.share = min(done / total, 1) if total else None


def _import(visit: Visit, upload: IO[bytes], progress: _Progress) -> str:
    """It runs to its end even if the page is closed."""
    from memthru.files.sources import from_stream

    name = visit.text("name")[:255] or "the file"
    try:
        with upload:
            report = visit.here.files.import_(
                [from_stream(name, upload)],
                dry_run=visit.flag("dry_run"),
                extract=visit.flag("extract"),
                restore=visit.flag("restore"),
                dates=cast("DateOrder | None", visit.one_of("dates", ("dmy", "mdy"))),
                encoding=visit.text("encoding") or None,
                from_user=visit.text("from_user") or None,
                each_user=visit.flag("each_user"),
                personas=visit.viewer.persona is None,
                progress=progress,
            )
    except MemthruError as error:
        return markup("parts/imported.html", visit=visit, name=name, problem=error.message)
    except Exception:
        log.exception("an import failed")
        return markup(
            "parts/imported.html",
            visit=visit,
            name=name,
            problem="something went wrong in memthru; its log says where",
        )
    return markup("parts/imported.html", visit=visit, name=name, problem=None, report=report)


async def _lines(work: "asyncio.Future[str]", progress: _Progress) -> AsyncIterator[str]:
    while not work.done():
        yield json.dumps({"share": progress.share}) + "\n"
        await asyncio.wait([work], timeout=_REPORT_SECONDS)
    yield json.dumps({"html": work.result()}) + "\n"


def _can_extract(visit: Visit) -> bool:
    """It spends the operator's tokens, so someone who came by a link cannot ask for it."""
    return visit.here.files.can_extract and not visit.viewer.guest
