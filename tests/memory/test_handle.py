"""Entrances get a handle on a space, and never the installation's parts."""

import re
from pathlib import Path

import memthru

# The routes that are only passed through need the upstreams, and no memory.
FOR_ENTRANCES = {"settings", "space", "tenant", "complete", "running", "upstreams"}
GROUPS = {"keys", "keyring", "sessions", "spaces", "storage", "health", "provider"}


def test_entrances_use_no_part_of_the_installation(memory):
    parts = {name for name in dir(memory) if not name.startswith("_")} - FOR_ENTRANCES - GROUPS
    assert "db" in parts
    used = re.compile(rf"(?<!memthru\.)memory(?:_of\(\w+\))?\.({'|'.join(parts)})\b")
    root = Path(memthru.__file__).parent
    files = [path for folder in ("cli", "eval", "web") for path in (root / folder).rglob("*.py")]
    assert [(path.name, name) for path in files for name in used.findall(path.read_text())] == []
