"""Writes `text/languages/cldr.json` from the Unicode CLDR data in Babel: `python -m tests.text.cldr`.

The server reads that small file, so it neither installs Babel nor loads a locale.
"""

import json
import re
from itertools import takewhile
from pathlib import Path

from babel import Locale
from babel.dates import tokenize_pattern

from memthru.text import languages
from memthru.text.words import UNSPACED

PATH = Path(languages.__file__).with_name("cldr.json")
UNITS = ("day", "week", "month", "year")
TOKEN = re.compile(rf"\{{0\}}|[{UNSPACED}]|[^\W{UNSPACED}]+|.")


def joined(words):
    return "|".join(dict.fromkeys(word.lower().rstrip(".") for word in words))


def names(table, widths):
    """Each month's or weekday's names, in a date and by themselves: "марта" and "март"."""
    contexts = [table[context][width] for context in ("format", "stand-alone") for width in widths]
    return [joined(context[number] for context in contexts) for number in sorted(contexts[0])]


def date_form(pattern):
    """A CLDR date pattern as a form. Punctuation may be left out, and what follows the year is no part of it."""
    tokens = tokenize_pattern(pattern)
    while tokens[-1][0] == "chars" and not re.match(f"[{UNSPACED}]", tokens[-1][1]):
        tokens.pop()
    form = ""
    for kind, value in tokens:
        if kind == "chars":
            form += re.sub(r"[.,] ?|\s", lambda mark: " " if mark[0].isspace() else "(?:[.,] ?| )", value)
        elif value[0] in "ML":
            form += "{month_short}" if value[1] > 2 else "{month_number}"
        else:
            form += {"d": "{day}", "y": "{year}"}[value[0]]
    return re.sub(f" ?([{UNSPACED}]) ?", r" ?\1 ?", form).removesuffix(" ?")


def numeric_form(pattern):
    fields = {"d": "{day}", "M": "{month_number}", "y": "{year}"}
    order = "[./-]".join(fields[value[0]] for kind, value in tokenize_pattern(pattern) if kind == "field")
    return rf"(?<![./]){order}(?![./]\d)"


def shared_start(lists):
    return [
        column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))
    ]


def relative_form(locale, direction, units):
    """What "vor {0} Tagen" and "vor {0} Wochen" share. The words in which they differ are added to `units`."""
    patterns = [
        (unit, TOKEN.findall(" ".join(pattern.lower().split())))
        for unit in UNITS
        for pattern in locale._data["date_fields"][unit][direction].values()
    ]
    head = shared_start([tokens for _, tokens in patterns])
    tail = shared_start([tokens[::-1] for _, tokens in patterns])[::-1]
    for unit, tokens in patterns:
        units[unit].append("".join(tokens[len(head) : len(tokens) - len(tail)]))
    form = "".join([*head, "{unit}", *tail]).replace("{0}", "(?:{count}|{few})")
    return form.replace(") {", "){").replace("){", ") ?{") if re.search(f"[{UNSPACED}]", form) else form


def dates_of(code):
    locale, units = Locale(code), {unit: [] for unit in UNITS}
    skeletons = locale.datetime_skeletons
    written = [locale.date_formats["long"], skeletons["MMMMd"], skeletons["yMMMM"]]
    forms = {
        "date": [*(date_form(one.pattern) for one in written), numeric_form(skeletons["yMd"].pattern)],
        "ago": [relative_form(locale, "past", units)],
        "ahead": [relative_form(locale, "future", units)],
    }
    words = {
        "month": names(locale.months, ["wide"]),
        "month_short": names(locale.months, ["wide", "abbreviated"]),
        "weekday": names(locale.days, ["wide"]),
        "unit": {unit: joined(found) for unit, found in units.items()},
    }
    return {"words": words, "forms": forms}


def written():
    found = {code: dates_of(code) for code in languages.CODES if "dates" in languages.data(code)}
    source = "From the Unicode CLDR, © Unicode, Inc., under the Unicode License v3. See tests/text/cldr.py."
    return json.dumps({"source": source, "languages": found}, ensure_ascii=False, indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(written(), "utf-8")
