"""Checking an installation part by part. A check that does not pass says how to fix it."""

import asyncio
import os
import shutil
from collections.abc import Iterator

from memthru.errors import BadSetting, StoreError
from memthru.memory import pooled_users
from memthru.memory.doctor.models import Check, check_models
from memthru.memory.parts import Memory, open_memory
from memthru.notes import Space
from memthru.policy import Policies
from memthru.settings import Settings
from memthru.store import health, spaces

_LOW_DISK = 256 * 2**20
_SPACES_EXAMINED = 200


def examine(settings: Settings, space: Space, model: str | None = None) -> Iterator[Check]:
    """`model` is the one that the app asks for. A store that does not open stops only the checks that need it."""
    policy = Policies(settings.policy, settings.policy_dir).default
    try:
        with open_memory(settings) as memory:
            yield _store(memory)
            yield from _contents(memory)
            policy = memory.policy_of(space)
            yield _embedder(memory)
    except (StoreError, BadSetting) as error:
        yield Check("store", "fail", error.message, _store_fix(settings))
    yield from asyncio.run(check_models(settings, policy, model))


def _store_fix(settings: Settings) -> str:
    if settings.database_url:
        return "check MEMTHRU_DATABASE_URL and MEMTHRU_SECRET, and that PostgreSQL is running"
    return f"check that {settings.data} is a folder that you can write to; if its database is damaged, restore a backup"


def _store(memory: Memory) -> Check:
    settings = memory.settings
    if problem := health.damage(memory.db):
        return Check("store", "fail", f"the database is damaged: {problem}", _store_fix(settings))
    with memory.db.transaction(patience=5) as conn:
        held = f"spaces: {spaces.count(conn):,}"
    if memory.db.path is None:
        return Check("store", "ok", f"PostgreSQL, {held}")
    size = sum(path.stat().st_size for path in settings.data.glob(f"{memory.db.path.name}*"))
    free = shutil.disk_usage(settings.data).free
    found = f"SQLite in {settings.data}, {size / 2**20:,.1f} MiB, {held}"
    # Reclaiming a forgotten value's bytes rewrites the file, through a log of the same size.
    if free < max(_LOW_DISK, 2 * size):
        return Check(
            "store", "warn", f"{found}; only {free / 2**20:,.0f} MiB are free", "make room on that disk"
        )
    if os.name == "posix" and settings.data.stat().st_mode & 0o077:
        return Check(
            "store", "warn", f"{found}; other users can open the folder", f"chmod 700 {settings.data}"
        )
    return Check("store", "ok", found)


def _contents(memory: Memory) -> Iterator[Check]:
    for failure in dict.fromkeys((job.kind, job.error) for job in memory.health.status().failures):
        found = "the {} job failed: {}".format(*failure)
        yield Check(
            "jobs", "warn", found, "mend the cause; then run memthru retry, or press Retry in the panel"
        )
    with memory.db.read() as conn:
        busiest = sorted(spaces.listed(conn), key=lambda state: -(state.active_at or 0))[:_SPACES_EXAMINED]
    for state in busiest:
        if sign := pooled_users.sign(memory.db, state.space, memory.policy_of(state.space)):
            yield Check("spaces", "warn", sign, pooled_users.FIX)


def _embedder(memory: Memory) -> Check:
    name = memory.settings.embedder
    memory.recall.load_embedder(multilingual="if used")
    state = memory.recall.embedder_state
    if state == "ready" and (refused := memory.recall.embedder_problem):
        return Check("embedder", "warn", refused, "run memthru download")
    if state == "ready":
        return Check("embedder", "ok", f"{name} is ready")
    if state == "none":
        return Check("embedder", "warn", "none: notes are recalled by keyword only", "unset MEMTHRU_EMBEDDER")
    fix = "set MEMTHRU_EMBEDDER to a hub id that can be downloaded, a model's folder, or upstream:MODEL"
    return Check(
        "embedder",
        "fail",
        memory.recall.embedder_problem or f"{name} is missing",
        fix,
    )
