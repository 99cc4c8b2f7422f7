"""Small files in each format that memthru imports, and a way to read one without a store."""

import base64
import io
import json
import struct
import zipfile
import zlib
from contextlib import ExitStack

from memthru.files.intake import Intake
from memthru.files.reader import ImportOptions, Report
from memthru.files.sources import from_stream
from memthru.fingerprints import Fingerprints


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content.encode() if isinstance(content, str) else content


def upload(content, name="the file"):
    return from_stream(name, io.BytesIO(as_bytes(content)))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return data.getvalue()


def png(**cards):
    """A picture of one pixel, with each card in a text chunk after the image data."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    texts = [
        chunk(b"tEXt", key.encode() + b"\0" + base64.b64encode(as_bytes(card))) for key, card in cards.items()
    ]
    image = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)) + chunk(
        b"IDAT", zlib.compress(b"\0\0")
    )
    return b"\x89PNG\r\n\x1a\n" + image + b"".join(texts) + chunk(b"IEND", b"")


def read(content, name="the file", **choices):
    """The notes in a file's content or at a path, and the report."""
    report = Report()
    brought = content if hasattr(content, "is_dir") else upload(content, name)
    with ExitStack() as stack:
        intake = Intake([brought], ImportOptions(**choices), report, stack, lambda done, total: None)
        return list(intake.notes(Fingerprints("secret"))), report


def texts(content, **more):
    return [note.text for note in read(content, **more)[0]]


def chatgpt_message(role, *parts, time=None, **more):
    content = more.pop("content", {"content_type": "text", "parts": list(parts)})
    return {"author": {"role": role}, "create_time": time, "content": content, **more}


def chatgpt_chat(*messages, id="c1", **more):
    mapping = {"n0": {"parent": None}}
    for number, message in enumerate(messages, 1):
        mapping[f"n{number}"] = {"message": message, "parent": f"n{number - 1}"}
    chat = {"title": "A chat", "create_time": 1741000000.0, "id": id, "current_node": f"n{len(messages)}"}
    return chat | {"mapping": mapping} | more


def card(*entries, name="Mirela", **book):
    data = {
        "name": name,
        "description": "A ferry pilot.",
        "character_book": {"entries": list(entries), **book},
    }
    return {"spec": "chara_card_v2", "data": data}


PLAIN = jsonl(
    {"role": "user", "content": "I keep bees in Évora.", "time": "2025-03-23T09:00:00Z", "conversation": "a"},
    {"role": "assistant", "content": "How many hives?", "time": "2025-03-23T09:00:30Z", "conversation": "a"},
    {"role": "user", "content": "Três, por agora.", "time": "2025-04-02T18:30:00Z", "conversation": "a"},
)
CHATGPT = [
    chatgpt_chat(
        chatgpt_message("user", "My boat is called Andorinha.", time=1741000010.25),
        chatgpt_message("assistant", "A fine name for a boat.", time=1741000020.5),
    )
]
CLAUDE = [
    {
        "uuid": "c1",
        "created_at": "2025-03-23T09:00:00Z",
        "chat_messages": [
            {"sender": "human", "text": "I restore clocks in Zürich.", "created_at": "2025-03-23T09:00:05Z"},
            {"sender": "assistant", "text": "", "content": [{"type": "text", "text": "Which kind?"}]},
        ],
    }
]
OPEN_WEBUI = [
    {
        "id": "c1",
        "chat": {
            "history": {
                "currentId": "b",
                "messages": {
                    "a": {
                        "role": "user",
                        "content": "I row at dawn.",
                        "parentId": None,
                        "timestamp": 1741000000,
                    },
                    "b": {"role": "assistant", "content": "Brrr.", "parentId": "a", "timestamp": 1741000005},
                },
            }
        },
    }
]
SILLYTAVERN = jsonl(
    {"user_name": "Ada", "character_name": "Mirela", "chat_metadata": {}},
    {"name": "Mirela", "is_user": False, "mes": "All aboard.", "send_date": "June 19, 2023 2:20pm"},
    {"name": "Ada", "is_user": True, "mes": "One ticket, señora.", "send_date": "2023-06-19T14:21:00.000Z"},
)
WORLD_INFO = {
    "entries": {"0": {"key": ["Saltmarsh", "the marsh"], "content": "A port on stilts.", "order": 7}}
}
CARD = card({"keys": ["ferry"], "content": "{{char}} runs the night ferry.", "enabled": True})
MEM0 = {"results": [{"id": "1", "memory": "Likes café au lait", "created_at": "2025-03-23T02:00:00-07:00"}]}
FRAGMENT_NAMES = {"Zoë": "My sister, a luthier.", "Heron": "The billing rewrite."}
FRAGMENT_TABLE = (
    'keyword,definition,category\nZoë,"My sister, a luthier.",person\nHeron,The billing rewrite.,project\n'
)
WORKSPACE = {
    "MEMORY.md": "# Long-term memory\n\n## Ada\n- Prefers tea to café.\n",
    "memory/2025-03-23.md": "# 2025-03-23\n\n## Garden\n- Planted the quince.\n",
}

OPENAI_MESSAGES = jsonl(
    {
        "messages": [
            {"role": "user", "content": "I sail from Tromsø."},
        ]
    },
    {"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Good morning."}]},
)
LIBRECHAT = {
    "conversationId": "c1",
    "messages": [
        {
            "messageId": "a",
            "parentMessageId": None,
            "isCreatedByUser": True,
            "text": "I bake in Besançon.",
            "createdAt": "2025-03-23T09:00:00.000Z",
        },
        {"messageId": "b", "parentMessageId": "a", "isCreatedByUser": False, "text": "Bread or cakes?"},
    ],
}
GEMINI = [
    {
        "header": "Gemini Apps",
        "title": "Prompted When do I prune a Grüner Veltliner?",
        "time": "2025-03-23T09:00:00.000Z",
        "safeHtmlItem": [
            {"html": "<p>In <b>winter</b> &amp; dry weather:</p>\n<ul><li><p>cut low</p></li></ul>"}
        ],
    },
]


def claude_code_line(kind, content, **more):
    message = {"role": kind, "content": content}
    return {"type": kind, "sessionId": "s1", "timestamp": "2025-03-23T09:00:00Z", "message": message} | more


CLAUDE_CODE = jsonl(
    claude_code_line("user", "Use tabs in the café module."),
    claude_code_line("assistant", [{"type": "text", "text": "Done."}]),
)
DOCUMENT = "# Boat\n\nThe mooring is in Olhão,\nby the market.\n\n## Engine\nChange the oil in May.\n"

SAMPLES = {
    "openai-messages": OPENAI_MESSAGES,
    "librechat": LIBRECHAT,
    "gemini": GEMINI,
    "claude-code": CLAUDE_CODE,
    "document": DOCUMENT,
    "jsonl": PLAIN,
    "chatgpt": CHATGPT,
    "claude": CLAUDE,
    "open-webui": OPEN_WEBUI,
    "sillytavern-chat": SILLYTAVERN,
    "world-info": WORLD_INFO,
    "character-card": CARD,
    "mem0": MEM0,
    "fragments": FRAGMENT_TABLE,
    "openclaw": WORKSPACE["memory/2025-03-23.md"],
}
