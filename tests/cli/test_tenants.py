"""`memthru users`, `shared`, `tenant` and `usage`, and `--shared`."""

import io


def test_a_shared_memory_is_written_listed_granted_and_deleted(memthru):
    memthru("notes", "add", "--tenant", "acme", "--shared", "handbook", "Refunds take five days.")
    assert "--tenant acme --shared handbook" in memthru("notes", "list").out
    assert "handbook" in memthru("shared", "list").out
    assert memthru("users", "list", "--json").json["users"] == []
    assert (
        memthru("tenant", "set", "--with", "handbook", "--max-user-mb", "5", "--json").json["tenant"]
        == "acme"
    )
    shown = memthru("tenant", "show").out
    assert ("handbook" in shown, "5.0" in shown) == (True, True)
    assert memthru("keys", "create", "--user", "ada", "--with", "a,b", "--json").json["with"] == ["a", "b"]
    assert "in place of" in memthru("notes", "list", "--shared", "handbook", "--user", "ada").complaint
    assert "Deleted handbook" in memthru("shared", "delete", "handbook", "--yes").out
    assert memthru("shared", "list", "--json").json == {"shared": []}


def test_deleting_a_user_asks_first(memthru, monkeypatch):
    memthru("notes", "add", "--user", "ada", "I keep bees.")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert memthru("users", "delete", "ada").code == 1
    assert "ada" in memthru("users", "list").out
    assert "personas 1" in memthru("users", "delete", "ada", "--yes").out
    assert "no user" in memthru("users", "delete", "ada", "--yes").complaint
    assert "Nothing was used" in memthru("usage", "--since", "2026-01-01").out
