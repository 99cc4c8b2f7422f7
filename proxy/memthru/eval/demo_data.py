"""More of the demo's life, for `--keep`, so that every page of the panel has something to show.

`echo` is no model, so the replies here are imported and the facts are written, not extracted.
"""

import json
from datetime import timedelta

from memthru.eval.throwaway import Throwaway, checked
from memthru.notes import now

# Days ago, what was said, and what was replied.
_EXCHANGES = (
    (210, "I live in Leeds, near the canal.", "A good place for a morning walk."),
    (75, "We've moved! I live in Bristol now.", "Congratulations. How is the new place?"),
    (33, "My cousin Teo runs a bakery in Porto.", "Lucky you. What does he bake?"),
    (27, "I'm vegetarian, so what can I cook for my sister Nadia?", "A mushroom and ale pie feeds two well."),
    (15, "Nadia is training for a half marathon in May.", "Then a long run each weekend will matter most."),
    (12, "I'm vegetarian. Any ideas for a packed lunch?", "Try a lentil salad with feta and mint."),
    (4, "Teo moved to Lisbon, and his new bakery opens in spring.", "That calls for a visit."),
    (2, "Remember I'm vegetarian. What goes with roast squash?", "Sage butter, and some toasted hazelnuts."),
    (
        1,
        "Nadia loves old maps, and her birthday is on 14 March.",
        "A print of the town she grew up in might suit.",
    ),
)
# Subject, key, value, and the start of the message that it comes from.
_FACTS = (
    ("user", "city", "Leeds", "I live in Leeds"),
    ("user", "city", "Bristol", "We've moved"),
    ("user", "employer", "Halden Freight", "I work at Halden"),
    ("user", "employer", "Osprey Analytics", "I've changed jobs"),
    ("user", "dog", "Pickle", "I have a dog"),
    ("user", "allergy", "sesame", "I'm allergic"),
    ("user", "cousin", "Teo", "My cousin Teo"),
    ("user", "sister", "Nadia", "I'm vegetarian, so"),
    ("Teo", "city", "Porto", "My cousin Teo"),
    ("Teo", "city", "Lisbon", "Teo moved"),
    ("Nadia", "birthday", "14 March", "Nadia loves"),
)
_FRAGMENTS = (
    ("people", ["Teo", "Teodoro"], "My cousin, a baker in Porto. We talk on Sundays."),
    ("projects", ["Kestrel"], "The route planner that I am building at work. It is due in June."),
    ("places", ["the allotment", "plot 14"], "Our vegetable plot by the railway. Clay soil, full sun."),
    ("in-jokes", ["full Pickle"], "To go full Pickle is to lie down on the pavement and refuse to move."),
)
_INSTRUCTIONS = "You are a friendly assistant. Use what you know of the user where it helps."
_QUESTIONS = (
    "Where does Teo live these days?",
    "What could I get my sister for her birthday?",
    "Nadia is coming for dinner. What should I cook?",
)


def furnish(proxy: Throwaway) -> None:
    client, today = proxy.client, now().replace(microsecond=0)
    lines = [
        {
            "role": role,
            "content": text,
            "time": (today - timedelta(days, -second, minutes=days * 47 % 300)).isoformat(),
            "conversation": str(days),
        }
        for days, said, replied in _EXCHANGES
        for second, (role, text) in enumerate((("user", said), ("assistant", replied)))
    ]
    checked(client.post("/api/import", content="\n".join(map(json.dumps, lines))))
    messages = checked(client.get("/api/notes", params={"kind": "message", "limit": 1000}))["notes"]
    for subject, key, value, start in _FACTS:
        origin = next(message for message in messages if message["text"].startswith(start))
        fact = {"subject": subject, "key": key, "value": value, "pinned": key == "allergy"}
        checked(
            client.post("/api/notes", json=fact | {"time": origin["time"], "derived_from": [origin["id"]]})
        )
    for category, keywords, text in _FRAGMENTS:
        fragment = {"kind": "fragment", "category": category, "keywords": keywords, "text": text}
        checked(client.post("/api/notes", json=fragment | {"time": (today - timedelta(30)).isoformat()}))
    proxy.flush()
    checked(client.post("/api/consolidate"))
    for question in _QUESTIONS:
        messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": question}]
        checked(proxy.chat(messages, now(), model="echo"))
