"""Reads a message for a request to forget. Start at `reading.py`."""

from memthru.text.forgetting.form import LONGEST_REQUEST, command_request
from memthru.text.forgetting.phrases import without_asking
from memthru.text.forgetting.reading import read_request
from memthru.text.forgetting.request import ForgetRequest, MessageInContext

__all__ = [
    "LONGEST_REQUEST",
    "ForgetRequest",
    "MessageInContext",
    "command_request",
    "read_request",
    "without_asking",
]
