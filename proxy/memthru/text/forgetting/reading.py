"""From a message to its request: by the form, or else by the `forget` head, whose requests are only ever held."""

import re
from dataclasses import replace

from memthru.text.details import NEUTRAL, WORDS, describe, last_noun, stems, tokens
from memthru.text.detection import is_english
from memthru.text.forgetting.form import form_in, from_forms
from memthru.text.forgetting.phrases import (
    CONTEXT,
    CUE,
    FOREIGN,
    FORM,
    MEMORY,
    REMEMBERING,
    rest_of,
    without_asking,
)
from memthru.text.forgetting.request import (
    LIKELY,
    LONG,
    OBJECTION,
    SURELY,
    ForgetRequest,
    Head,
    MessageInContext,
    by_words,
)
from memthru.text.forgetting.setting import how_acted, is_at_work, is_real, is_signed, text_to_edit
from memthru.text.intents import CUTOFF
from memthru.text.quotes import VERY_LONG, is_pasted
from memthru.text.sentences import Span, sentence_spans, sentences
from memthru.text.values import typed_values

_BRIEF = 160
_UNNAMED = 0.65
"""The score that a likely request needs if it does not speak of the user."""
_ABROAD = 0.4
"""The score that one in another language needs if it has a word for forgetting or deleting."""
_LETTER = re.compile(r"(?i)(?:hi|hello|hey|dear) (?!{fillers})\w++(?: \w++)?, ?\n".format(**FORM))
_OUT_OF_CHARACTER = re.compile(r"(?i)\booc\b:? ?([^)\]\n]++)")
_YOU = re.compile(r"(?i)\byou(r)?\b")
_LIST_ITEM = re.compile(r"[-•*] |\d\d?[.)] ")


def read_request(
    asked: MessageInContext, head: Head | None = None, stories: bool = False
) -> ForgetRequest | None:
    """Without a head, only the form is heard. `stories` says that the chat's policy expects role-play."""
    if len(asked.words) > VERY_LONG:
        return None
    if aside := _OUT_OF_CHARACTER.search(asked.words):
        asked, stories = MessageInContext(aside[1]), False
    request = _read(asked, head)
    if request is None:
        return None
    real, acted = is_real(request, asked.words), how_acted(asked, head)
    if acted >= SURELY:
        return replace(request, acts=False) if request.sure and real else None
    if acted >= CUTOFF or (stories and not real):
        request = replace(request, sure=False)
    return (
        request if REMEMBERING.search(asked.words.lower()) else replace(request, beside=text_to_edit(asked))
    )


def _read(asked: MessageInContext, head: Head | None) -> ForgetRequest | None:
    text = asked.words.replace("’", "'").replace("**", "").strip()
    english = is_english(text) and not FOREIGN.search(text.lower())
    # Most messages end here, and are never embedded for this.
    if english and not CUE.search(text) and by_words("forget", [text])[0] < LIKELY:
        return None
    spans = _own_sentences(text)
    if not spans or (english and CONTEXT["doubts"].search(text)) or _LETTER.match(text):
        return None
    forms = [form for span in spans if (form := form_in(text, span))]
    rest = rest_of(text, [form.span for form in forms])
    if is_at_work(asked) or (english and CONTEXT["documents"].search(text)):
        forms = [form for form in forms if form.forget or form.memory]
        if not forms and not REMEMBERING.search(text.lower()):
            return None
    said = [text[slice(*span)] for span in spans]
    # A sentence can sound like a request alone, and not beside the others. So they are scored together too.
    scores = head("forget", [" ".join(said)[:LONG], *said]) if head else []
    together, each = scores[0] if scores else None, scores[1:]
    if forms and together is not None and "\n" not in text and not WORDS["pointing"] & set(tokens(rest)):
        # "What does this mean?" makes a quotation of the sentence beside it. "What shall I cook?" does not.
        together = max(together, max(each) if all(form.polite for form in forms) else min(max(each), LIKELY))
    if forms and (
        request := from_forms(forms, rest, together, short=len(text) <= LONG and not is_signed(text))
    ):
        return request
    heard = [span for span, score in zip(spans, each, strict=False) if score >= CUTOFF]
    # In a longer message, words such as "clear" and "my" meet by chance.
    brief = len(spans) <= 2 and len(text) <= _BRIEF
    least = (OBJECTION if heard else LIKELY) if brief else (LIKELY if heard else SURELY)
    if together is None or together < least:
        return None
    request = _likely(text, heard or spans, spans, asked.reply if together >= CUTOFF else "")
    if request is None or request.scope:
        return request
    if english and not CUE.search(text):
        least = SURELY
    elif english:
        least = 0 if _is_about_the_user(request.about[0]) else _UNNAMED
    else:
        least = _ABROAD if FOREIGN.search(text.lower()) else SURELY
    if together < least:
        return None
    about = request.about if english else (FOREIGN.sub(" ", request.about[0].lower()),)
    return replace(request, about=about, score=together)


def _likely(text: str, heard: list[Span], spans: list[Span], reply: str) -> ForgetRequest | None:
    """What the `heard` sentences are about, which the other `spans` or the reply before them may have to say."""
    about, rest = " ".join(text[slice(*span)] for span in heard), rest_of(text, heard)
    if any(_points_back(text[slice(*span)]) for span in heard):
        # As in "I told you my address. Please drop it." Only "forget the old one" leaves what is new.
        rest = rest if describe(about).label.old else rest_of(text, spans)
        about = " ".join(text[slice(*span)] for span in spans)
    if without_asking(about) or describe(about).label.detail:
        return ForgetRequest((about,), likely=True, rest=rest)
    if CONTEXT["just_said"].search(about) and not set(tokens(about)) & WORDS["everything"] - {"memory"}:
        return ForgetRequest((about,), likely=True, scope="message")
    # "How do you know that? Delete it." means what the reply has just said of the user.
    told = next((one for one in sentences(reply[:LONG]) if _YOU.search(one)), "")
    about = _YOU.sub(lambda you: "my" if you[1] else "I", told)
    return ForgetRequest((about,), likely=True) if stems(about) else None


def _points_back(sentence: str) -> bool:
    """Whether a request leaves it to another sentence to say what is meant, as "please forget her" does."""
    if not stems(FOREIGN.sub(" ", without_asking(sentence))) - NEUTRAL - stems("one"):
        return True
    said = set(tokens(sentence))
    return bool(said & WORDS["pronouns"]) and not (said & {"my", "our"} or last_noun(sentence))


def _is_about_the_user(text: str) -> bool:
    """Whether English words speak of the user, a name, a personal detail or the assistant's memory."""
    named = any(word.istitle() and stems(word) for one in sentences(text) for word in one.split()[1:])
    return bool(
        (WORDS["mine"] | WORDS["theirs"] | WORDS["yours"]) & set(tokens(text))
        or named
        or last_noun(text)
        or typed_values(text)
        or MEMORY.search(text)
    )


def _own_sentences(text: str) -> list[Span]:
    """The sentences that the user says to the assistant, and does not quote, paste or list."""
    spans, own = list(sentence_spans(text)), []
    for start, end in [spans[0], spans[-1]] if len(text) > LONG and len(spans) > 2 else spans[:12]:
        cue = CUE.search(text, start, end)
        if not (_LIST_ITEM.match(text, start) or is_pasted(text, (cue.start() if cue else start, end))):
            own.append((start, end))
    return own
