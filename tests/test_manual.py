"""The manual's links lead somewhere, and the README's prompt is a real one."""

import re

import pytest

from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each link within the repository."""
    for target in re.findall(r"]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_names_every_page_and_every_image_is_shown():
    assert set(ROOT.glob("docs/*.md")) <= {path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/images/*")) <= {path for page in PAGES for path, _ in links(page)}


def test_the_readmes_prompt_is_what_the_model_gets(person, upstream):
    for day, words in {
        "2026-03-02": "Always answer in metric, please.",
        "2026-03-09": "I'm allergic to shellfish.",
        "2026-03-19": "My dog Biscuit chewed the sofa again.",
        "2026-04-11": "I bought a big paella pan at the market today.",
        "2026-04-20": "My phone number is 07700 900412.",
    }.items():
        person.send(words, time=f"{day}T12:00:00Z")
    person.flush()
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    before, after = re.findall(r"```text\n(.*?)\n```", readme, flags=re.DOTALL)[:2]
    person.send(before, time="2026-05-01T12:00:00Z")
    assert upstream.chats[-1].prompt == after
