"""`memthru status`, `flush`, `retry`, `policy` and `link`, and that no API route is without a command."""

import httpx

from memthru.web.api import ENDPOINTS
from tests.cli import reference
from tests.support.server import serve

COMMANDS = {
    "notes list": ["list_notes"],
    "notes add": ["add_note"],
    "notes add-messages": ["add_messages"],
    "notes show": ["get_note"],
    "notes edit": ["edit_note"],
    "notes mark": ["mark_note"],
    "notes search": ["search_notes"],
    "profile": ["get_profile"],
    "why": ["get_trace"],
    "forget": ["forget", "delete_note", "list_forgets", "lift_forget"],
    "audit": ["audit"],
    "review": ["list_reviews", "approve", "reject", "undo"],
    "consolidate": ["consolidate"],
    "status": ["get_status"],
    "flush": ["flush"],
    "retry": ["retry"],
    "policy": ["get_policy", "set_policy"],
    "import": ["import_file", "undo_import"],
    "export": ["export"],
    "link": ["make_link"],
    "users list": ["list_users"],
    "users delete": ["delete_user"],
    "shared list": ["list_shared"],
    "shared delete": ["delete_shared"],
    "keys list": ["list_keys"],
    "keys create": ["create_key"],
    "keys revoke": ["revoke_key"],
    "tenant show": ["get_tenant"],
    "tenant set": ["set_tenant"],
    "usage": ["get_usage"],
}


def test_every_api_route_has_its_command():
    served = {name for names in COMMANDS.values() for name in names}
    assert served == {endpoint.handler.__name__ for endpoint in ENDPOINTS}
    assert set(COMMANDS) <= {one.command_path.removeprefix("memthru ") for one in reference.commands()}


def test_a_failed_job_is_shown_and_tried_again(memthru, upstream, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMTHRU_UPSTREAM", upstream.url)
    monkeypatch.setenv("MEMTHRU_EXTRACT_MODEL", "small")
    (tmp_path / "chat.json").write_text('[{"role": "user", "content": "I work at Brightwater."}]')
    memthru("notes", "add-messages", "chat.json", "--user", "ada")
    upstream.on_task("extract", "This is no JSON.")

    assert "the extract job failed" in memthru("flush", "--user", "ada").out
    assert memthru("status", "--json").json["jobs"]["failed"] == 1
    assert memthru("status", "--user", "bo", "--json").json["jobs"]["failed"] == 0
    assert memthru("retry", "--user", "ada", "--json").json == {"retried": 1}
    upstream.on_task("extract", {"facts": []})
    done = memthru("flush", "--user", "ada", "--json").json
    assert (done["jobs"], done["caps"]["bytes"]["used"]) == ({"pending": 0, "waiting": 0, "failed": 0}, 22)


def test_a_policy_is_chosen_and_given_back(memthru):
    assert "hybrid" in memthru("policy").out
    assert memthru("policy", "window", "--depth", "deep", "--json").json["own"] == {
        "policy": "window",
        "depth": "deep",
    }
    assert memthru("policy", "default", "--json").json["policy"] == "hybrid"
    assert "light, normal, deep" in memthru("policy", "--depth", "abyssal").complaint


def test_a_note_is_marked_wrong_and_a_shared_memory_is_searched_beside_it(memthru):
    note = memthru("notes", "add", "My kettle is blue.", "--json").json
    memthru("notes", "add", "--shared", "faq", "A kettle can be returned.")
    assert memthru("notes", "mark", note["id"], "--wrong", "--json").json["wrong"]
    found = memthru("notes", "search", "kettle", "--with", "faq", "--json").json["notes"]
    assert [(one["memory"], one["text"]) for one in found] == [("faq", "A kettle can be returned.")]


def test_a_link_opens_one_user_once_on_a_server_with_keys(memthru, tmp_path):
    memthru("notes", "add", "--user", "ada", "I keep bees.")
    memthru("notes", "add", "--user", "ada", "--internal", "Owes us money.")
    memthru("notes", "add", "--user", "bo", "I keep wyverns.")
    path = memthru("link", "--user", "ada", "--json").json["path"]
    with (
        serve(tmp_path / "data", embedder="none", admin_key="admin-key") as server,
        httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True) as browser,
    ):
        page = browser.get(path).text + browser.get("/ui", params={"user": "bo"}).text
        assert [word in page for word in ("bees", "money", "wyverns")] == [True, False, False]
        assert browser.get("/ui/users").status_code == 403
        assert "bees" not in httpx.get(server.url + path, trust_env=False, follow_redirects=True).text
