"""A support bot with many users and one handbook. docs/products.md goes through it step by step.

MEMTHRU_KEYS=shop:shop-key memthru serve --upstream echo
OPENAI_API_KEY=shop-key python examples/support_bot/bot.py
"""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import httpx
from openai import OpenAI

BASE_URL = os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8400/v1")
KEY = os.environ["OPENAI_API_KEY"]

model = OpenAI(base_url=BASE_URL, api_key=KEY)
api = httpx.Client(base_url=BASE_URL.removesuffix("/v1"), headers={"X-Memory-Key": KEY}, timeout=120)


def call(method, path, user=None, shared=None, **request):
    names = {"X-Memory-User": user, "X-Memory-Shared": shared}
    headers = {header: quote(name) for header, name in names.items() if name}
    return api.request(method, path, headers=headers, **request).raise_for_status().json()


def answer(user, words):
    messages = [
        {"role": "system", "content": "You are the support assistant of a kettle shop."},
        {"role": "user", "content": words},
    ]
    name = os.environ.get("MODEL", "gpt-4o-mini")
    reply = model.chat.completions.create(model=name, messages=messages, user=user)
    print(f"{user}> {words}\n{reply.choices[0].message.content}\n")


# Once: what every customer's chat should know.
handbook = Path(__file__).with_name("handbook.md")
call("POST", "/api/import", shared="handbook", params={"name": handbook.name}, content=handbook.read_bytes())
call("POST", "/api/flush", shared="handbook")
call("PATCH", "/api/tenant", json={"with": ["handbook"], "extract_instructions": "Keep order numbers."})

# What the shop knows from outside the chat: an email, a voucher that runs out, and a note for staff.
email = [{"role": "user", "content": "My blue kettle, order 58211, leaks at the spout."}]
call("POST", "/api/messages", "ada", json={"messages": email, "metadata": {"ticket": 7}})
next_week = (datetime.now(UTC) + timedelta(days=7)).isoformat()
call("POST", "/api/notes", "ada", json={"text": "Has a voucher for free delivery.", "expires_at": next_week})
call("POST", "/api/notes", "ada", json={"text": "Waited long last time.", "internal": True, "pinned": True})
call("POST", "/api/flush", "ada")

# Each customer has their own memory, and the same handbook.
answer("ada", "Does the warranty cover my kettle?")
answer("bo", "How many days do I have to return a kettle?")

found = call("POST", "/api/search", "ada", json={"query": "leak", "metadata": {"ticket": 7}, "limit": 3})
print("Ticket 7:", [note["text"] for note in found["notes"]])
print("What Ada may see of her memory:", call("POST", "/api/links", "ada")["url"])
print("Requests:", {day["user"]: day["requests"] for day in call("GET", "/api/usage")["usage"]})

# Bo closes his account.
call("DELETE", "/api/users/bo")
print("Users:", [one["user"] for one in call("GET", "/api/users")["users"]])
