"""The ASGI app: every route, listed by hand, behind one gate."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import RedirectResponse
from starlette.routing import Route

from memthru.exchange import Exchange
from memthru.memory import Memory
from memthru.memory.pooled_users import AppUsers
from memthru.web import api, chat, monitoring, panel
from memthru.web.failures import Failures, no_such_route
from memthru.web.gate import Gate
from memthru.web.keys import Authenticator
from memthru.web.mcp import Tools
from memthru.web.origins import CrossOrigin


def create_app(memory: Memory) -> Starlette:
    keys, tools = Authenticator(memory), Tools(memory)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with memory.running(), tools.running():
            yield

    routes = [
        *chat.routes,
        *api.routes,
        *monitoring.routes,
        *panel.routes,
        Route("/", lambda request: RedirectResponse("/ui")),
        Route("/mcp", tools, methods=["POST"]),
    ]
    app = Starlette(
        routes=monitoring.routes if memory.settings.role == "jobs" else routes,
        middleware=[
            Middleware(CrossOrigin, memory.settings),
            Middleware(Failures),
            Middleware(Gate, memory.settings, keys),
        ],
        exception_handlers={HTTPException: no_such_route},
        lifespan=lifespan,
    )
    app.state.memory = memory
    app.state.keys = keys
    app.state.exchange = Exchange(memory)
    app.state.app_users = AppUsers(memory.settings.user_from)
    return app
