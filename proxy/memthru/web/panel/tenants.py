"""The Administration pages: a tenant's users, shared memories, keys, defaults and usage."""

from typing import Any

from starlette.responses import Response

from memthru.errors import BadRequest
from memthru.memory import keys
from memthru.memory.tenants import Tenant
from memthru.notes import Space
from memthru.text.names import shared_name
from memthru.web.panel.pages import page
from memthru.web.panel.visit import Visit

_PAGE = 50


def _tenant(visit: Visit) -> Tenant:
    visit.viewer.caller.administers()
    return visit.memory.tenant(visit.space.tenant)


@page("GET", "/ui/users")
def users(visit: Visit) -> Response:
    found = _tenant(visit).users(visit.text("q"), _PAGE, visit.text("cursor"))
    return visit.show("admin/users.html", **found)


@page("GET", "/ui/users/delete")
def ask_to_delete_user(visit: Visit) -> Response:
    _tenant(visit)
    return visit.show("admin/delete.html", what="users", receipt=None)


@page("POST", "/ui/users/delete")
def delete_user(visit: Visit) -> Response:
    receipt = _tenant(visit).delete_user(_confirmed(visit))
    return visit.show("admin/delete.html", what="users", receipt=receipt)


@page("GET", "/ui/shared")
def shared(visit: Visit) -> Response:
    tenant = _tenant(visit)
    return visit.show("admin/shared.html", shared=tenant.shared(), default=tenant.defaults()["with"])


@page("POST", "/ui/shared")
def open_shared(visit: Visit) -> Response:
    name = shared_name(visit.text("name"), "the name", visit.memory.settings.max_id_length)
    return visit.go("/ui/files", Space.shared(_tenant(visit).name, name))


@page("GET", "/ui/shared/delete")
def ask_to_delete_shared(visit: Visit) -> Response:
    _tenant(visit)
    return visit.show("admin/delete.html", what="shared", receipt=None)


@page("POST", "/ui/shared/delete")
def delete_shared(visit: Visit) -> Response:
    receipt = _tenant(visit).delete_shared(_confirmed(visit))
    return visit.show("admin/delete.html", what="shared", receipt=receipt)


def _confirmed(visit: Visit) -> str:
    if not visit.flag("sure"):
        raise BadRequest("tick the box to confirm; nothing was erased")
    return visit.fields.get("name", "")


@page("GET", "/ui/keys")
def list_keys(visit: Visit) -> Response:
    return _keys(visit)


@page("POST", "/ui/keys")
def create_key(visit: Visit) -> Response:
    _, secret = visit.memory.keys.create(
        _tenant(visit).name,
        visit.text("for_user") or None,
        visit.text("name")[:256] or None,
        visit.number("rate_limit", "the rate limit", least=0),
        visit.text("with"),
        by=visit.viewer.caller,
    )
    return _keys(visit, secret=secret)


@page("POST", "/ui/keys/{id}/revoke")
def revoke_key(visit: Visit) -> Response:
    visit.memory.keys.revoke(visit.id, tenant=_tenant(visit).name)
    return _keys(visit, "Revoked. Every server now refuses it.")


def _keys(visit: Visit, notice: str = "", secret: str | None = None) -> Response:
    found = visit.memory.keys.listed(_tenant(visit).name, visit.text("of") or None)[::-1]
    shown = list(map(keys.public, found[:_PAGE]))
    return visit.show("admin/keys.html", notice, keys=shown, more=len(found) - len(shown), secret=secret)


@page("GET", "/ui/tenant")
def defaults(visit: Visit) -> Response:
    return _defaults(visit, "", _tenant(visit).defaults())


@page("POST", "/ui/tenant")
def set_defaults(visit: Visit) -> Response:
    tenant = _tenant(visit)
    try:
        size = float(visit.text("max_user_mb") or 0)
    except ValueError:
        raise BadRequest("the limit in MiB must be a number") from None
    given: dict[str, Any] = {name: visit.text(name) for name in ("policy", "with", "extract_instructions")}
    given["extract_tokens_per_day"] = visit.number("extract_tokens_per_day", "the daily allowance")
    given["max_user_mb"] = size
    # Only what was changed in this form is saved, so an older tab cannot undo a newer choice.
    changed = {name: value for name, value in given.items() if visit.text(name) != visit.text(f"was_{name}")}
    return _defaults(visit, "Saved. It applies from the next message.", tenant.set_defaults(changed))


def _defaults(visit: Visit, notice: str, defaults: dict[str, Any]) -> Response:
    shown = {name: defaults[name] or "" for name in ("policy", "extract_instructions")}
    shown["with"] = ", ".join(defaults["with"])
    for limit in ("extract_tokens_per_day", "max_user_mb"):
        shown[limit] = f"{defaults[limit]:.12g}" if defaults[limit] else ""
    return visit.show("admin/defaults.html", notice, defaults=defaults, shown=shown)


@page("GET", "/ui/usage")
def usage(visit: Visit) -> Response:
    tenant, day = _tenant(visit), visit.day("day")
    if day is None:
        warnings = visit.memory.health.status(tenant.name).warnings
        return visit.show("admin/usage.html", days=tenant.usage_by_day(), warnings=warnings)
    return visit.show("admin/day.html", day=day, **tenant.usage(day, day, None, _PAGE, visit.text("cursor")))
