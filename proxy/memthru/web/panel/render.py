"""Templates into responses. Everything is escaped, and nothing in the panel marks text as safe."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from starlette.responses import HTMLResponse

from memthru.notes import Space, storable
from memthru.recall.fragments.options import rules_of
from memthru.web.panel import cuts, words
from memthru.web.panel.keywords import join_keywords
from memthru.web.panel.protection import HEADERS

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("memthru.web.panel"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"words": words, "Space": Space, "rules_of": rules_of, "cut_pieces": cuts.pieces}
    environment.filters |= {
        "clipped": words.clipped,
        "counted": words.counted,
        "fitted": words.fitted,
        "keywords": join_keywords,
        "number": "{:,}".format,
        "size": words.size,
        "sentence": words.sentence,
    }
    return environment


def markup(template: str, **context: Any) -> str:
    return storable(_environment().get_template(template).render(context))


def html(text: str, status: int = 200, headers: Mapping[str, str] | None = None) -> HTMLResponse:
    return HTMLResponse(text, status, {**HEADERS, **(headers or {})})
