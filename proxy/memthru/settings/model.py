"""Every setting, with its default and its checks."""

from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from memthru.policy.section import Section
from memthru.settings.routes import Alias, App, Route, UpstreamName

UserField = Literal["x-openwebui-user-id", "safety_identifier", "user"]


class StaticKey(NamedTuple):
    tenant: str
    user: str | None
    secret: SecretStr


def _commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("must be an IANA time zone such as Europe/Lisbon") from None
    return name


Commas = BeforeValidator(_commas)
Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class Settings(Section):
    upstream: UpstreamName = "https://api.openai.com/v1"
    upstream_key: SecretStr | None = None
    anthropic_upstream: UpstreamName | None = None
    """For /v1/messages. Unset, that follows an `upstream` that was set, and else goes to Anthropic."""
    upstream_timeout: float = Field(600, gt=0)
    """Seconds that the upstream may stay silent."""
    window: int | None = Field(None, gt=0)
    routes: tuple[Route, ...] = ()
    aliases: dict[str, Alias] = Field(default_factory=dict)
    apps: tuple[App, ...] = ()

    host: str = "127.0.0.1"
    port: int = Field(8400, ge=0, le=65535)
    workers: int = Field(1, ge=1, le=256)
    """Processes that share the port."""
    role: Literal["all", "requests", "jobs"] = "all"
    """`requests` leaves the background work to a process whose role is `jobs`, which answers no chat."""
    cors_origins: Annotated[tuple[str, ...], NoDecode, Commas] = ()
    allowed_hosts: Annotated[tuple[str, ...], NoDecode, Commas] = ()
    """Names besides loopback that a server without keys answers to."""
    drain_seconds: float = Field(120, ge=0)
    """How long open streams may go on after SIGTERM."""

    keys: Annotated[tuple[StaticKey, ...], NoDecode] = ()
    admin_key: SecretStr | None = None
    metrics_key: SecretStr | None = None
    """Opens /metrics alone, so that Prometheus need not hold the admin key."""
    make_key: bool = False
    """Given no keys, make one for default/default, keep it and print it. The image sets this."""
    rate_limit: int = Field(0, ge=0)
    """Requests a minute for each key that has no limit of its own; 0 is no limit."""
    user_from: Annotated[tuple[UserField, ...], NoDecode] = (
        "x-openwebui-user-id",
        "safety_identifier",
        "user",
    )

    data: Folder = Field(default_factory=lambda: platformdirs.user_data_path("memthru", appauthor=False))
    database_url: SecretStr | None = None
    secret: SecretStr | None = None
    strict: bool = False

    policy: str = "hybrid"
    policy_dir: Folder | None = None
    prompt_dir: Folder | None = None
    timezone: Annotated[str, AfterValidator(_zone)] | None = None

    embedder: str = Field("auto", min_length=1)
    embedder_download: bool = True
    embedder_pooling: Literal["mean", "cls", "max", "last"] | None = None
    embedder_query_prefix: str | None = None
    embedder_passage_prefix: str | None = None
    index: Literal["auto", "exact", "chroma"] = "auto"
    index_mb: int = Field(512, gt=0)
    chroma_url: str | None = None
    extract_model: str | None = None

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"

    max_body_bytes: int = Field(32 * 2**20, gt=0)
    max_messages: int = Field(20_000, gt=0)
    max_json_depth: int = Field(100, gt=0, le=900)
    max_import_bytes: int = Field(2 * 2**30, gt=0)
    max_record_bytes: int = Field(128 * 2**20, gt=0)
    """One conversation or line of an import."""
    max_note_bytes: int = Field(64 * 2**10, gt=0)
    max_id_length: int = Field(256, gt=0)
    max_user_mb: float = Field(2048, ge=0, le=10**9)
    """MiB of notes that one user, or one shared memory, may hold; 0 is no limit."""
    extract_tokens_per_day: int = Field(200_000, ge=0)
    """Tokens that memthru's own model calls may take for one user in a day; 0 is no limit."""
    trace_days: float = Field(30, gt=0)

    @field_validator("keys", mode="before")
    @classmethod
    def _keys(cls, value: object) -> object:
        entries = _commas(value)
        if not isinstance(entries, list | tuple):
            return entries
        keys = [
            _key(entry, place) if isinstance(entry, str) else entry for place, entry in enumerate(entries, 1)
        ]
        secrets = [key.secret.get_secret_value() for key in keys if isinstance(key, StaticKey)]
        if len(set(secrets)) < len(secrets):
            raise ValueError("two entries have the same secret; give each its own")
        return keys

    @field_validator("upstream_key", "admin_key", "metrics_key", "database_url", "secret", mode="before")
    @classmethod
    def _trimmed(cls, value: object) -> object:
        """A secret that comes from a file ends in a newline."""
        return value.strip() or None if isinstance(value, str) else value

    @field_validator("admin_key", "metrics_key")
    @classmethod
    def _its_own(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        others = [info.data.get("admin_key"), *(static.secret for static in info.data.get("keys", ()))]
        if key is not None and key in others:
            raise ValueError("is the same as another key; give each its own secret")
        return key

    @field_validator("user_from", mode="before")
    @classmethod
    def _user_from(cls, value: object) -> object:
        names = _commas(value)
        if not isinstance(names, list | tuple):
            return names
        return [str(name).lower() for name in names if str(name).lower() != "none"]

    @field_validator("database_url")
    @classmethod
    def _database_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(
            ("postgresql://", "postgres://", "postgresql+psycopg://")
        ):
            raise ValueError("must begin postgresql://; leave it unset for SQLite in the data folder")
        return url

    @cached_property
    def zone(self) -> tzinfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        try:
            return tzlocal.get_localzone()
        except (KeyError, ValueError, OSError):
            return UTC


def _key(entry: str, place: int) -> StaticKey:
    owner, _, secret = entry.partition(":")
    tenant, slash, user = owner.partition("/")
    if not tenant or not secret or (slash and not user):
        raise ValueError(f"entry {place} must be tenant:secret or tenant/user:secret")
    return StaticKey(tenant, user or None, SecretStr(secret))
