"""Each language's words, as data: one `<code>.toml` in this folder. Adding a language means adding a file.

At the top, all optional but the name:
  `stemmer`  the name of its Snowball stemmer
  `script`   a range of letters that tells the language by itself, such as "а-я"
  `endings`  endings to respell before stemming, since words are stemmed without their accents

Under `[words]`, each entry is a list with spaces between the words, as people spell them:
  `stop`       grammar words, which are no keywords
  `common`     other everyday words, which help to tell the language
  `keep`       words that mean something here and are stop words elsewhere: "war", "son"
  `particles`  in a script without spaces, the characters that are only grammar

`[dates]` is described in `date_phrases.py`.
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
