"""The style sheet, the scripts and the typeface. They hold nobody's data, and the sign-in page needs them."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from memthru.errors import NotFound
from memthru.web.panel.pages import failure, page
from memthru.web.panel.protection import HEADERS
from memthru.web.panel.visit import Visit

_FOLDER = Path(__file__).parent / "static"
# Named here, because some systems' own tables call a script plain text.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".woff2": "font/woff2"}
_FILES = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}


async def asset(request: Request) -> Response:
    path = _FILES.get(request.path_params["name"])
    if path is None:
        return failure(request, NotFound("there is no such file"))
    return FileResponse(path, headers=HEADERS, media_type=_TYPES[path.suffix])


static = Route("/ui/static/{name:path}", asset)


@page("GET", "/ui/{rest:path}")
def anything_else(visit: Visit) -> Response:
    if not visit.request.path_params["rest"]:
        return visit.go("/ui")
    raise NotFound("there is no such page")
