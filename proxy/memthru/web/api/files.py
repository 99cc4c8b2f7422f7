"""Import and export."""

import asyncio
from itertools import chain
from typing import IO, Any, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from memthru.errors import BadRequest, StoreError
from memthru.memory import Handle
from memthru.web.api.endpoint import Call, Input, Output, endpoint
from memthru.web.bodies import chunks_within
from memthru.web.callers import memory_of

_FILES = {"jsonl": ("application/x-ndjson", "memthru.jsonl"), "markdown": ("application/zip", "memthru.zip")}
_WRITE = 2**20


class ImportQuery(Input):
    dry_run: bool = False
    extract: bool = False
    restore: bool = Field(
        False, description="Import what was forgotten earlier too, and lift its tombstones."
    )
    name: str = Field("the file", max_length=255, description="The file's name, which dates a daily log.")
    dates: Literal["dmy", "mdy"] | None = None
    encoding: str | None = Field(None, max_length=40)
    from_user: str | None = Field(None, description="Whose memories to take from a file of several users.")
    each_user: bool = Field(False, description="Put each user of such a file into their own space.")


class Skipped(Output):
    reason: str
    count: int
    first: str | None


class Imported(Output):
    format: str
    added: int
    kinds: dict[str, int]
    skipped: list[Skipped]
    warnings: list[str]
    dry_run: bool
    spaces: dict[str, int] = Field(
        description="How many of the notes went to other spaces than the one named."
    )
    id: str | None = Field(description="Set if the import can be undone.")


class Undone(Output):
    removed: int


class ExportQuery(Input):
    format: Literal["jsonl", "markdown"] = "jsonl"


@endpoint("POST", "/api/import", {200: Imported}, query=ImportQuery, upload=True)
async def import_file(call: Call, query: ImportQuery) -> dict[str, Any]:
    """Import the file that is the body. Its format is detected; a broken file stores nothing."""
    from memthru.files.sources import from_stream

    files = call.here.files
    with files.scratch() as upload:
        await receive_upload(call.request, upload)
        brought = [from_stream(query.name, upload)]
        options = query.model_dump(exclude={"name"})
        report = await asyncio.to_thread(files.import_, brought, **options)
    return report.public()


@endpoint("DELETE", "/api/imports/{id}", {200: Undone})
def undo_import(call: Call) -> dict[str, Any]:
    """Remove the notes that a recent import added."""
    return {"removed": call.here.files.undo_import(call.id)}


@endpoint("GET", "/api/export", {200: [media for media, _ in _FILES.values()]}, query=ExportQuery)
def export(call: Call, query: ExportQuery) -> Response:
    """The space as JSON Lines that import back whole, or as a zip of Markdown.

    Notes that a held forget hides are left out, and the header `X-Memory-Held` counts them.
    """
    return download(call.here, query.format)


def download(here: Handle, format: Literal["jsonl", "markdown"]) -> Response:
    media, name = _FILES[format]
    pieces = here.files.export(format)
    # A database that is down should give an error, not a 200 with half a file.
    begun = [next(pieces), next(pieces, b"")]
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    if held := here.reviews.hidden():
        headers["X-Memory-Held"] = str(held)
    return StreamingResponse(chain(begun, pieces), headers=headers, media_type=media)


async def receive_upload(request: Request, upload: IO[bytes]) -> None:
    """Write the body into `upload`, within the import limit."""
    from memthru.files.sources import too_large

    headers, limit = request.headers, memory_of(request).settings.max_import_bytes
    if headers.get("content-encoding", "identity").lower() != "identity":
        raise BadRequest("the body is compressed; send the file itself or a zip, without Content-Encoding")
    waiting = bytearray()
    try:
        async for chunk in chunks_within(request, limit, too_large("the file", limit)):
            waiting += chunk
            if len(waiting) >= _WRITE:
                await asyncio.to_thread(upload.write, waiting)
                waiting.clear()
        upload.write(waiting)
    except OSError as error:
        raise StoreError(f"the upload cannot be kept in the data folder: {error.strerror}") from None
