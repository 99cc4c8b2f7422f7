"""Files as people have them: in zips and folders, in other encodings, damaged, or something else entirely."""

import json
import random
import zipfile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memthru.errors import BadRequest, TooLarge
from memthru.files import sources
from memthru.notes import iso
from tests.support import files
from tests.support.files import as_bytes, chatgpt_chat, chatgpt_message, jsonl, read, texts, zipped


def essence(content):
    notes, report = read(content)
    return report.formats, [(note.text, note.source, note.keywords, note.origin) for note in notes]


@pytest.mark.parametrize("name", files.SAMPLES)
def test_a_format_is_known_by_its_shape_in_any_encoding_and_with_any_line_ends(name):
    sample = files.SAMPLES[name]
    text = sample if isinstance(sample, str) else json.dumps(sample, ensure_ascii=False, indent=1)
    clean = essence(text)
    assert clean[0] == [name] and clean[1]
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            assert essence(text.replace("\n", end).encode(encoding)) == clean, (encoding, end)
    if name != "document":  # whose notes hold the file's name
        assert (
            essence(zipped({"export/2025-03-23.md" if name == "openclaw" else "export/x.dat": text})) == clean
        )


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "“Señor Müller” paid 5 € – déjà vu, coração"),
        ("cp1251", "Моя сестра живёт в Казани и преподаёт музыку"),
        ("cp1250", "Mój brat mieszka w Łodzi i właśnie kupił żółtą łódź"),
        ("cp1252", "Zoë"),
        ("cp1251", "Привет"),
        ("cp1254", "Kardeşim İzmir'de yaşıyor"),
        ("cp932", "私の猫はとても元気です。毎朝窓の近くで寝ています。"),
    ],
)
def test_a_windows_code_page_is_recognised_and_named(encoding, words):
    [note], report = read(f"keyword;definition\nword;{words}\n".encode(encoding))
    assert note.text == words and encoding in report.warnings[0]


def test_a_named_encoding_is_used():
    assert texts("keyword,definition\na,čaj".encode("cp1250"), encoding="windows-1250") == ["čaj"]
    with pytest.raises(BadRequest, match="not an encoding"):
        read(files.PLAIN, encoding="rot13")


def test_utf8_with_a_damaged_byte_is_refused_and_not_garbled():
    with pytest.raises(BadRequest, match="line 3: damaged"):
        read((files.PLAIN * 2).encode().replace(b"agora", b"ago\xffa", 1))


def test_halves_of_surrogates_and_nan_are_read():
    assert texts('{"role": "user", "content": "cut \\udc00", "score": NaN}') == ["cut \udc00"]


def dated(*times, **choices):
    notes, _ = read(jsonl(*({"role": "user", "content": "x", "time": time} for time in times)), **choices)
    return [iso(note.time) for note in notes]


@pytest.mark.parametrize(
    "time",
    [
        "2024-07-13T14:20:00Z",
        "2024-07-13 16:20:00+0200",
        "2024-07-13 14:20:00 UTC",
        "2024/7/13 14:20",
        "13.07.2024 14:20",
        "7/13/2024 2:20 PM",
        "13/07/24 14:20",
        "July 13, 2024 2:20pm",
        "13-Jul-2024 14:20",
        "Sat, 13 Jul 2024 14:20:00 GMT",
        "Sat Jul 13 2024 16:20:00 GMT+0200 (Central European Summer Time)",
        "2024-07-13@14h20m00s000ms",
        "2024-7-13@14h20m00s",
        "2024-7-13 @14h 20m 0s 0ms",
        1720880400,
        1720880400.0,
        1720880400000,
        "1720880400000",
    ],
)
def test_date_spellings(time):
    assert dated(time) == ["2024-07-13T14:20:00Z"]


@pytest.mark.parametrize(
    "time", ["July 13", "14:20", "2024-02-30", 45486, True, "1 May 2024 9:00 XYZ", 1e400, "0001-01-01"]
)
def test_what_is_not_a_whole_date_is_refused(time):
    with pytest.raises(BadRequest, match=r"line 1: .* is not a time"):
        dated(time)


def test_a_time_with_no_offset_is_local():
    assert dated("2024-07-13 14:20", zone=ZoneInfo("Asia/Tokyo")) == ["2024-07-13T05:20:00Z"]


def test_day_and_month_are_told_by_the_file_or_the_person_and_never_guessed():
    assert dated("01/02/2024", "02/25/2024")[0] == "2024-01-02T00:00:00Z"
    assert dated("01/02/2024", dates="dmy") == ["2024-02-01T00:00:00Z"]
    with pytest.raises(BadRequest, match=r"line 1: '01/02/2024' could be .*--dates"):
        dated("01/02/2024")
    with pytest.raises(BadRequest, match="line 2"):
        dated("25/02/2024", "02/25/2024")


EXPORT = {
    "conversations-001.json": [chatgpt_chat(chatgpt_message("user", "Second shard."), id="b")],
    "conversations-000.json": [chatgpt_chat(chatgpt_message("user", "First shard."), id="a")],
    "user.json": {"id": "user-1", "email": "ada@example.org"},
    "message_feedback.json": [{"id": "f", "rating": "thumbs_up", "content": "{}"}],
    "chat.html": "<html></html>",
    "file-0.csv": "name,description\nBolt,M6 steel\n",
    "file-1.png": files.png(),
    "file-2.json": "{ // an attachment with a comment\n}",
    "__MACOSX/._conversations-000.json": b"\0\5\26\7",
}


def test_an_export_reads_the_same_as_a_zip_a_zip_of_zips_and_a_folder(tmp_path):
    for name, content in EXPORT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(as_bytes(content))
    for export in (zipped(EXPORT), zipped({"activity/chats.zip": zipped(EXPORT)}), tmp_path):
        notes, report = read(export)
        assert [note.text for note in notes] == ["First shard.", "Second shard."]
        assert report.formats == ["chatgpt"] and report.skipped.total() == 6


def test_one_damaged_shard_refuses_the_whole_export():
    cut = json.dumps(files.CHATGPT)[:-30]
    with pytest.raises(BadRequest, match=r"conversations-002\.json, line 1, item 1: .*cut off"):
        read(zipped(EXPORT | {"conversations-002.json": cut}))


def test_a_link_in_a_folder_is_not_followed(tmp_path):
    (tmp_path / "outside.jsonl").write_text(jsonl({"role": "user", "content": "Outside."}))
    (tmp_path / "export").mkdir()
    (tmp_path / "export/link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    (tmp_path / "export/own.jsonl").write_text(jsonl({"role": "user", "content": "Inside."}))
    assert texts(tmp_path / "export") == ["Inside."]


@pytest.mark.parametrize(
    "path", ["../chat.jsonl", "/tmp/chat.jsonl", "a\\..\\..\\chat.jsonl", "C:/chat.jsonl"]
)
def test_a_path_that_climbs_out_is_refused(path):
    with pytest.raises(BadRequest, match="climbs out"):
        read(zipped({"ok.jsonl": files.PLAIN, path: files.PLAIN}))


def test_zip_bombs_and_files_past_the_limits_are_refused():
    with pytest.raises(TooLarge, match="zip bomb"):
        read(zipped({"conversations.json": b" " * 20_000_000}))
    for content in (files.PLAIN * 10, zipped({"a.jsonl": files.PLAIN * 10})):
        with pytest.raises(TooLarge, match="MEMTHRU_MAX_IMPORT_BYTES"):
            read(content, max_bytes=1000)
    with pytest.raises(TooLarge, match="MEMTHRU_MAX_RECORD_BYTES"):
        read(jsonl({"role": "user", "content": "x" * 300_000}), max_record_bytes=100_000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        ("[]", "holds no records"),
        ("Dear diary, today it rained.", "no known format"),
        ({"version": 3, "items": [1]}, "no known format"),
        ("name,age\nBo,7\n", "no known format"),
        ("keyword,definition\r\n,\r\n", "has a header and no rows"),
        ({"name": "left-pad", "version": "1.3.0", "main": "index.js"}, "no known format"),
        ("keyword,category\nBo,person\n", "has no definition column"),
        ('"Who";"Definition"\nBo;A friend\n', "has no keyword column"),
        (bytes(range(256)) * 4, "no known format"),
        (b"\x1f\x8b\x08", "gzip"),
        (zipped({"[Content_Types].xml": "<Types/>"}), "save the sheet as CSV"),
        (zipped({"readme.rst": "Hello"}), "holds no file in a known format"),
        (zipped({"a.jsonl": files.PLAIN})[:-30], "damaged or cut off"),
        (zipped({"a.jsonl": files.PLAIN}, zipfile.ZIP_BZIP2), "unusual compression"),
        (f"```json\n{files.PLAIN}```", "line 1: broken JSON at column 1: remove this code fence"),
        ('{"role": "user", "content": "Hi", }', "column 35: remove the comma"),
        (f"My chats\n{files.PLAIN}", "line 1: broken JSON"),
        ("[" * 100_000, "nested too deep"),
        ('{"memthru": 2}\n', "version 2"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_imported_says_why(content, cause):
    with pytest.raises(BadRequest, match=cause):
        read(content)


def test_a_workspace_gives_pins_and_dated_journal_notes_under_their_headings():
    wrapped = "The roof is to be mended before the autumn rains, says the\nbuilder."
    log = f"# Monday\n## 14:30 Call\n{wrapped}\n```\nls\n\n```\n"
    others = {
        "SOUL.md": "# Soul\nBe kind.",
        "memory/2025-03-24-roof.md": log,
        "memory/state.json": {"a": "b"},
    }
    notes, report = read(zipped(files.WORKSPACE | others))
    assert [(note.text, note.pinned or iso(note.time)) for note in notes] == [
        ("Ada: Prefers tea to café.", True),
        ("Garden: Planted the quince.", "2025-03-23T12:00:00Z"),
        (f"Monday > 14:30 Call: {wrapped}", "2025-03-24T14:30:00Z"),
        ("Monday > 14:30 Call: ```\nls\n\n```", "2025-03-24T14:30:00Z"),
    ]
    assert report.formats == ["openclaw"]


@settings(max_examples=60)
@given(
    st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=5), st.integers(1, 9), st.booleans()
)
def test_records_read_the_same_wherever_the_chunks_end(words, chunk, array):
    lines = [
        {"role": "user", "content": text, "time": 1741000000.125, "n": [-1.5e-7, None]} for text in words
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "CHUNK", chunk)
        assert texts(json.dumps(lines, indent=1) if array else jsonl(*lines)) == words


ODD = [None, True, -1, 1e308, "", "x", "\ud800", "/(/", [], [None], [[]], {}, {"a": None}, 10**30]


def with_odd_values(value, dice):
    if dice.random() < 0.06:
        return dice.choice(ODD)
    if isinstance(value, dict):
        return {key: with_odd_values(item, dice) for key, item in value.items() if dice.random() > 0.03}
    return [with_odd_values(item, dice) for item in value] if isinstance(value, list) else value


def with_odd_bytes(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data))
        data[at : at + dice.choice([0, 1, 1, 1, 9])] = dice.choice([b'"', b"\0", b"\xff", b"\n", b"[", b"9"])
    return bytes(data)


EXPORTED = jsonl(
    {"memthru": 1},
    {
        "kind": "fragment",
        "text": "A.",
        "time": 1741000000,
        "source": "written",
        "keywords": ["a"],
        "options": {},
    },
)
FUZZED = files.SAMPLES | {
    "memthru": EXPORTED,
    "png": files.png(chara=files.CARD),
    "zip": zipped(files.WORKSPACE),
}


@pytest.mark.parametrize("name", FUZZED)
def test_a_damaged_file_is_read_or_refused_in_one_line(name):
    sample, dice, outcomes = FUZZED[name], random.Random(name), set()
    if isinstance(sample, str) and sample.startswith("{"):
        sample = [json.loads(line) for line in sample.splitlines()]
    for turn in range(300):
        structured = turn % 2 and isinstance(sample, dict | list)
        damaged = (
            json.dumps(with_odd_values(sample, dice))
            if structured
            else with_odd_bytes(as_bytes(sample), dice)
        )
        try:
            outcomes.add(bool(read(damaged)[0]))
        except BadRequest as refusal:
            assert refusal.message.startswith("the file") and "\n" not in refusal.message
    assert True in outcomes
