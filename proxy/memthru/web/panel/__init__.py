"""The panel at /ui: pages rendered on the server, over the same operations as the API and the commands."""

from starlette.routing import Route

from memthru.web.panel import (
    ask,
    assets,
    entries,
    facts,
    files,
    forget,
    fragments,
    profile,
    replies,
    review,
    sign_in,
    status,
    tenants,
    timeline,
)

_MODULES = (
    sign_in,
    profile,
    timeline,
    entries,
    replies,
    ask,
    facts,
    fragments,
    review,
    forget,
    files,
    status,
    tenants,
    assets,
)

routes = [route for module in _MODULES for route in vars(module).values() if isinstance(route, Route)]
