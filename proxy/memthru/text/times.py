"""Times that a person gives, in the API or on the command line."""

from datetime import UTC, datetime, tzinfo


def parse_time(value: object) -> datetime:
    try:
        time = datetime.fromisoformat(value.strip().upper()) if isinstance(value, str) else value
    except ValueError:
        time = None
    if not isinstance(time, datetime) or not 1000 <= time.year <= 9000:
        raise ValueError("must be an ISO 8601 date or time, such as 2026-03-01T09:00:00Z")
    return time


def in_utc(time: datetime, zone: tzinfo) -> datetime:
    """A time without an offset is in the installation's zone."""
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
