"""Sessions, links and forged requests, over plain HTTP."""

import re
import time
from contextlib import contextmanager

import httpx
import pytest

from memthru.memory import sessions
from tests.support.server import serve


@contextmanager
def tab(server, key=None):
    with httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60) as http:
        if key:
            assert http.post("/ui/sign-in", data={"key": key}).status_code == 303
        yield http


def token_of(http):
    return re.search(r'csrf-token" content="(\w+)', http.get("/ui").text)[1]


def signed_out(response):
    return response.headers.get("location") == "/ui/sign-in"


def link_for(person, **body):
    return person.call("POST", "/api/links", body)


def test_the_cookie_is_out_of_reach_of_scripts_and_holds_no_key(keyed):
    with tab(keyed) as http:
        plain, secure = (
            http.post("/ui/sign-in", data={"key": "ada-key"}, headers=headers).headers["set-cookie"]
            for headers in ({}, {"X-Forwarded-Proto": "https"})
        )
    assert all(part in plain for part in ("HttpOnly", "SameSite=lax", "Path=/ui"))
    assert ("ada-key" in plain, "Secure" in plain, "Secure" in secure) == (False, False, True)


def test_the_cookie_does_not_open_the_api(keyed):
    with tab(keyed, "ada-key") as http:
        cookie = "; ".join(f"{name}={value}" for name, value in http.cookies.items())
        assert http.get("/api/notes", headers={"Cookie": cookie}).status_code == 401


@pytest.mark.parametrize("path", ["/ui", "/ui/sign-in", "/ui/missing", "/ui/static/panel.js", "/ui/export"])
def test_every_answer_forbids_caches_frames_and_other_hosts(keyed, path):
    with tab(keyed, "ada-key") as http:
        headers = http.get(path).headers
    policy = headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|http|\*", policy)


def test_a_change_needs_this_sessions_token_and_this_site(keyed):
    user = keyed.person(key="acme-key")
    path, note = f"/ui/notes?user={user.user}", {"text": "Planted."}
    with tab(keyed, "acme-key") as http, tab(keyed, "acme-key") as other:
        ours = note | {"csrf": token_of(http)}
        refused = [
            http.post(path, data=note),
            http.post(path, data=note | {"csrf": token_of(other)}),
            http.post(path, data=ours, headers={"Origin": "https://chat.example"}),
            http.post(path, data=ours, headers={"Origin": "null"}),
            http.post(path, data=ours, headers={"Sec-Fetch-Site": "same-site"}),
            http.post("/ui/sign-in", data={"key": "bob-key"}, headers={"Sec-Fetch-Site": "cross-site"}),
            http.post(f"/ui/import?user={user.user}", content='{"role": "user", "content": "Planted."}'),
        ]
        assert ([response.status_code for response in refused], user.notes()) == ([403] * 7, [])
        assert http.post(path, data=ours, headers={"Origin": keyed.url}).status_code == 303
    assert user.texts() == ["Planted."]


def test_a_server_without_keys_wants_the_token_too(person):
    assert person.api.post(f"/ui/notes?user={person.user}", data={"text": "Planted."}).status_code == 403


def test_the_switcher_lists_what_the_key_opens_and_starts_on_default(keyed):
    keyed.person("ada", key="ada-key", persona="captain").write("Ahoy.")
    keyed.person("cleo", key="rival-key").write("Hello.")
    seen = {}
    for key in ("ada-key", "acme-key", "rival-key", "admin-key"):
        with tab(keyed, key) as http:
            start = re.search(r"Memory of</small> <bdi>(\w+)", http.get("/ui").text)[1]
            found = (http.get("/ui/spaces", params={"q": name[:3]}).text for name in ("captain", "cleo"))
            seen[key] = (
                start,
                *(name in text for name, text in zip(("captain", "cleo"), found, strict=True)),
            )
    assert seen == {
        "ada-key": ("ada", True, False),
        "acme-key": ("default", True, False),
        "rival-key": ("default", False, True),
        "admin-key": ("default", True, True),
    }


def test_signing_out_ends_the_session_itself(keyed):
    with tab(keyed, "ada-key") as http, tab(keyed) as copy:
        copy.cookies = httpx.Cookies(http.cookies)
        assert copy.get("/ui").status_code == 200
        http.post("/ui/sign-out", data={"csrf": token_of(http)})
        assert signed_out(copy.get("/ui"))
        assert copy.get("/ui/pins", headers={"HX-Request": "true"}).headers["hx-redirect"] == "/ui/sign-in"


def test_a_link_opens_one_user_once(keyed):
    user = keyed.person(key="acme-key")
    user.write("I keep bees.")
    link = link_for(user)
    with tab(keyed) as http, tab(keyed) as second:
        assert http.head(link["url"]).status_code == 200
        assert "I keep bees." in http.get(link["url"], follow_redirects=True).text
        assert http.get("/ui?persona=other").status_code == 200
        assert http.get("/ui?user=ada").status_code == 403
        assert "ada" not in re.findall(r"<bdi>(.*?)</bdi>", http.get("/ui/spaces").text)
        assert second.get(link["path"]).status_code == 401
        assert signed_out(second.get("/ui"))


def test_a_link_for_a_persona_reaches_no_other(keyed):
    user = keyed.person(key="acme-key")
    user.write("My locker code is 739154.")
    with tab(keyed) as http:
        http.get(link_for(keyed.person(user.user, key="acme-key", persona="captain"))["url"])
        assert "persona=default" not in http.get("/ui").text
        assert http.get("/ui?persona=default").status_code == 403
        form = {"csrf": token_of(http), "what": "739154", "all_personas": "on"}
        assert http.post("/ui/forget/preview", data=form).status_code == 403


def test_a_link_needs_a_user_that_the_key_opens(locked):
    def asked(key, **headers):
        return locked.post("/api/links", headers={"X-Memory-Key": key, **headers}).status_code

    assert (asked("acme-key"), asked("bob-key", **{"X-Memory-User": "ada"}), asked("bob-key")) == (
        400,
        403,
        201,
    )


def test_links_and_sessions_expire_and_a_link_is_no_session(keyed, monkeypatch):
    user = keyed.person(key="acme-key")
    link = link_for(user, seconds=1)
    assert keyed.memory.sessions.viewer_of(link["path"].partition("=")[2]) is None
    monkeypatch.setattr(sessions, "SESSION_SECONDS", 0)
    session = keyed.memory.sessions.sign_in(next(iter(keyed.memory.keys.configured().values())))
    time.sleep(1)
    assert keyed.memory.sessions.viewer_of(session) is None
    with tab(keyed) as http:
        assert http.get(link["url"]).status_code == 401


def test_sessions_hold_on_every_replica_and_end_with_their_key(tmp_path, database_url):
    settings = {"database_url": database_url, "embedder": "none", "admin_key": "admin-key"}
    with serve(tmp_path, **settings) as one, serve(tmp_path, **settings) as two:
        _, key = one.memory.keys.create("acme", None)
        ada = one.person("ada", key=key)
        ada.write(key="city", value="Ghent")
        ada.write("A cousin.", kind="fragment", keywords=["Teo"], category="people")
        ada.send("I keep bees.")
        message = ada.notes(kind="message")[0]["id"]
        unopened = link_for(ada)["path"]
        with tab(one, key) as member, tab(two) as guest:
            guest.get(link_for(ada)["path"])
            for path in ("", "/facts", "/fragments", "/replies", "/review", "/spaces", f"/notes/{message}"):
                assert member.get(f"{two.url}/ui{path}?user=ada&q=a").status_code == 200
            assert "Ghent" in guest.get(f"{one.url}/ui").text
            one.memory.keys.revoke(key)
            assert signed_out(member.get(f"{two.url}/ui")) and signed_out(guest.get("/ui"))
            assert guest.get(unopened).status_code == 401


def test_a_link_made_without_keys_ends_when_keys_begin(tmp_path):
    with serve(tmp_path, embedder="none") as server, tab(server) as http:
        http.get(link_for(server.person("ada"))["url"])
        assert (http.get("/ui").status_code, http.get("/ui?user=bob").status_code) == (200, 403)
        server.memory.keys.create("acme", None)
        assert signed_out(http.get("/ui"))


def test_watching_replies_does_not_use_up_the_rate_limit(keyed):
    _, key = keyed.memory.keys.create("acme", "thrifty", rate_limit=3)
    with tab(keyed, key) as http:
        assert {http.get("/ui/replies/new?after=0").status_code for _ in range(5)} == {204}
        assert [http.get("/ui").status_code for _ in range(3)] == [200, 200, 429]
