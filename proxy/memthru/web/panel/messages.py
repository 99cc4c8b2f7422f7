"""Errors and warnings are written for the API and the commands. This rewords them for a page."""

import re

from memthru.errors import MemthruError, NotFound
from memthru.web.panel import words

_GONE = "That is not here. It may have been deleted or decided since the page was opened."
_PHRASES = {
    # An import's flags, each of which is a field on the page.
    "--dates dmy or --dates mdy": "“Order of dates”",
    "--restore": "“Restore what I had forgotten”",
    "--encoding": "“Encoding”",
    "--from-user": "“Only this user”",
    "unpack it and import the folder": "unpack it, and choose the files that were in it",
    "held by a forget": "hidden by a request to forget",
    "one that is still held can be rejected": "one that still waits can be declined",
    "the policy's": "their allowance of",
    "the embedder": "the search model",
    "The extractor": "A model",
    "the upstream": "the provider",
    "wait to be embedded": "wait to be made searchable by meaning",
    **{f"the {kind} job": name.lower() for kind, name in words.JOBS.items()},
}
# The API's name for an option, and the list of formats, which the page has already.
_NOT_NEEDED = re.compile(r" \(\?[^()]*+\)| memthru imports JSON Lines .*")
_POOLED = re.compile(r"share one space, .{0,800}?: ")
_SETTING_ASIDE = re.compile(r" \(MEMTHRU_\w++\)|, or raise [^;]*+")
_FOR_THE_OPERATOR = re.compile(r"MEMTHRU_|X-Memory-|\B--[a-z]|`memthru |\[\w++\] \w|\blog says\b")


def plain(message: str, operator: bool) -> str:
    """As a sentence. Only an `operator` is told of settings, which nobody else can change."""
    message = _POOLED.sub("share this memory: ", _NOT_NEEDED.sub("", message))
    for ours, theirs in _PHRASES.items():
        message = message.replace(ours, theirs)
    if operator:
        message = message.replace("--each-user", "“Give each user their own memory”")
    else:
        first, *advice = _SETTING_ASIDE.sub("", message).split("; ")
        message = "; ".join([first, *(one for one in advice if not _FOR_THE_OPERATOR.search(one))])
    return words.sentence(message)


def concerns_users(warning: str) -> bool:
    return not warning.startswith("the context window")


def of_error(error: MemthruError, operator: bool) -> str:
    return _GONE if isinstance(error, NotFound) else plain(error.message, operator)
