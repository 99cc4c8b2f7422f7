"""Each language's words, as data: one `<code>.toml` in this folder. Adding a language means adding a file.

Under `[words]`, each entry is a list of words with spaces between them, as people spell them.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

CODES = tuple(sorted(file.name[:-5] for file in files(__name__).iterdir() if file.name.endswith(".toml")))


@cache
def data(code: str) -> dict[str, Any]:
    """The file of one language, as it is written."""
    return tomllib.loads(files(__name__).joinpath(f"{code}.toml").read_text("utf-8"))
