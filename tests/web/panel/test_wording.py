"""Someone who has only their own memory gets few pages, and none of the words that only we know."""

import re
from html.parser import HTMLParser

import httpx
import pytest

from memthru.store import jobs
from memthru.web.panel.messages import plain
from tests.support import files
from tests.support.server import serve
from tests.support.upstream import Fail

OURS = re.compile(
    r"\b(?:spaces?|held|tombstones?|vectors?|embedd\w+|extractor|tenants?|personas?|polic(?:y|ies)|traces?|hash\w*"
    r"|upstream|jobs?|journal|dry run|budget|degraded|transcript|epoch|fingerprints?)\b",
    re.IGNORECASE,
)
OPERATORS = re.compile(r"MEMTHRU_\w+|\B--[a-z]+|X-Memory-\w+")
NOT_FOR_THEM = ("/ui/export", "/ui/keys", "/ui/static")


class Page(HTMLParser):
    """What a person can read on a page or have read to them, and where it leads."""

    def __init__(self, html):
        super().__init__()
        self.words, self.links = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.words += [value for name, value in attrs if name in ("title", "aria-label", "placeholder")]
        self.links += [
            value for name, value in attrs if name in ("href", "hx-get") and value.startswith("/ui")
        ]

    def handle_data(self, data):
        self.words.append(data)


def walk(http):
    """The words of every page that links lead to, and of what its forms answer, by address."""
    first = http.get("/ui").text
    http.headers["X-CSRF-Token"] = re.search(r'csrf-token" content="(\w+)', first)[1]
    pages, waiting = {}, ["/ui", "/ui/notes/n_gone"]
    while waiting:
        if (address := waiting.pop()) not in pages and not address.startswith(NOT_FOR_THEM):
            pages[address] = Page(http.get(address).text)
            waiting += pages[address].links
    posts = [
        ("/ui/ask", {"question": "Where do I work?"}),
        ("/ui/fragments/try", {"sentence": "Teo"}),
        ("/ui/review/r_gone/approve", {}),
        ("/ui/forget/preview", {"what": "Brightwater"}),
        ("/ui/forget", {"what": "Brightwater"}),
        ("/ui/forget", {"how": "everything", "sure": "1"}),
    ]
    for number, (address, fields) in enumerate(posts):
        pages[f"{address} {number}"] = Page(http.post(address, data=fields).text)
    two_users = {"results": [{"memory": "Likes tea", "user_id": name} for name in ("cy", "bo")]}
    for name, content in (files.SAMPLES | {"two": two_users, "odd": "?"}).items():
        report = http.post("/ui/import?dry_run=1", content=files.as_bytes(content)).text.splitlines()[-1]
        pages[name] = Page(httpx.Response(200, text=report).json()["html"])
    return {address: " ".join(page.words) for address, page in pages.items()}


def live_a_while(server, person, upstream):
    """Leaves something on every page, and trouble of several kinds."""
    for name in ("Sam", "Priya"):
        person.send(f"My name is {name}. I work at Brightwater.")
    upstream.script(Fail())
    person.api.post(
        "/v1/chat/completions", json={"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    )
    person.write(key="employer", value="Halden", time="2025-01-10T00:00:00Z")
    person.write(key="employer", value="Brightwater", role="profile")
    person.write("A long story. " * 400, pinned=True)
    person.write("Teo is my cousin.", kind="fragment", keywords=["Teo"])
    person.write("The shed code is 4471.")
    person.call("POST", "/api/forget", {"value": "4471"})
    server.memory.space(person.space).forgets.forget(ids=[person.write("Under the pot.")["id"]], by_tool=True)
    person.call("PATCH", "/api/policy", {"paused": True})
    person.send("Where do I work?")
    with server.memory.db.transaction() as conn:
        jobs.enqueue(conn, person.space, "consolidate", delay=3600)
        [queued] = (job for job in jobs.listed(conn, person.space) if job.kind == "consolidate")
        jobs.fail(conn, jobs.claim(conn, [queued.kind], [], 60, job_id=queued.id), "the disk is full", None)


@pytest.mark.parametrize("by_link", [False, True])
def test_no_page_uses_our_own_words(tmp_path, upstream, by_link):
    settings = {"upstream": upstream.url, "embedder": "none", "extract_model": "none"}
    with (
        serve(tmp_path, **settings) as server,
        httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60) as http,
    ):
        person = server.person("ada" if by_link else "default")
        if by_link:
            http.get(person.call("POST", "/api/links")["path"])
        empty = walk(http)
        live_a_while(server, person, upstream)
        sections = re.search(r'<nav aria-label="Sections">(.*?)</nav>', http.get("/ui").text, re.DOTALL)[1]
        full = walk(http)
    assert "".join(Page(sections).words).split() == "Profile Memory Replies Review 1 Forget Settings".split()
    assert {"/ui/facts", "/ui/ask", "/ui/status"} <= {address.partition("?")[0] for address in full}
    found = {
        (word, address.partition("?")[0])
        for address, text in (*empty.items(), *full.items())
        for word in OURS.findall(text) + (OPERATORS.findall(text) if by_link else [])
    }
    assert found == set()


def test_only_an_operator_is_told_which_setting_to_change():
    message = "this memory is full (MEMTHRU_MAX_USER_MB); raise MEMTHRU_MAX_USER_MB; chat goes on"
    assert plain(message, operator=False) == "This memory is full; chat goes on."
    assert plain(message, operator=True).count("MEMTHRU_MAX_USER_MB") == 2
