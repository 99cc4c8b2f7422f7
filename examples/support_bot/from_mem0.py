"""mem0's calls on memthru's API, one by one, for an app that wants to keep them as calls.

MEMTHRU_KEYS=shop:shop-key memthru serve --upstream echo
OPENAI_API_KEY=shop-key python examples/support_bot/from_mem0.py
"""

import os

import httpx

api = httpx.Client(
    base_url=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8400/v1").removesuffix("/v1"),
    headers={"X-Memory-Key": os.environ["OPENAI_API_KEY"], "X-Memory-User": "cy"},  # user_id="cy"
    timeout=120,
)


def call(method, path, **body):
    return api.request(method, path, json=body or None).raise_for_status().json()


# m.add(messages, run_id="ticket-9", metadata={"ticket": 9})
messages = [{"role": "user", "content": "My kettle whistles all night."}]
call("POST", "/api/messages", messages=messages, conversation="ticket-9", metadata={"ticket": 9})

# m.add("Prefers email.", infer=False)
note = call("POST", "/api/notes", text="Prefers email.")

# m.search("whistling kettle", filters={"ticket": 9}, limit=3)
found = call("POST", "/api/search", query="whistling kettle", metadata={"ticket": 9}, limit=3)
print("search:", [one["text"] for one in found["notes"]])

# m.update(id, "Prefers the phone."), and m.get(id)
call("PATCH", f"/api/notes/{note['id']}", text="Prefers the phone.")
print("get:", call("GET", f"/api/notes/{note['id']}")["text"])

# m.history(id): a fact keeps the values that it has replaced.
call("POST", "/api/notes", key="city", value="Leeds", time="2025-01-01")
fact = call("POST", "/api/notes", key="city", value="York")
print("history:", [one["value"] for one in call("GET", f"/api/notes/{fact['id']}")["history"]])

# m.delete(id), and m.get_all()
call("DELETE", f"/api/notes/{note['id']}")
print("get_all:", [one["text"] for one in call("GET", "/api/notes")["notes"]])

# m.delete_all()
call("POST", "/api/forget", everything=True, confirm=True)
print("left:", call("GET", "/api/notes")["notes"])
