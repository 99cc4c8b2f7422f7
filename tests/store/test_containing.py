from unicodedata import normalize

from memthru.notes import Note, Space, now
from memthru.store import notes
from memthru.store.containing import folded, holds

FOUND_BY = {
    "Мой КОТ спит": ["кот", "МОЙ", "Спит кот"],
    "我的猫在睡觉": ["猫", "的猫"],
    "CAFÉ au lait": ["café", normalize("NFD", "Café"), "é lait", "cafe"],
    "My sister’s naïve resume": ["sister's", "naive", "résumé"],
    normalize("NFD", "Đường Nguyễn Huệ"): ["nguyễn", "ĐƯỜNG", "huệ", "nguyen"],
    normalize("NFD", "고양이가 잔다"): ["고양이"],
    "Η ΟΔΟΣ ΜΟΥ": ["οδος", "οδοσ"],
    "İZMİR, ẞ": ["izmir", "İzmir", "ß"],
    "मेरी बिल्ली": ["बिल्ली"],
    'a [b]* 100% c_d \\ "e?" 🐝': ["[b]*", "100%", "c_d", "\\", '"e?"', "🐝", "%"],
}


def test_a_word_is_found_in_any_case_script_and_encoding_of_its_accents(memory):
    space = Space()
    stored = [Note(kind="message", text=text, time=now(), source="said") for text in FOUND_BY]
    stored.append(Note(kind="fragment", text="Of mine.", time=now(), source="written", keywords=("Ёжик",)))
    with memory.db.write(space) as change:
        notes.add(change, stored)

    with memory.db.read() as conn:
        for text, queries in (FOUND_BY | {"Of mine.": ["ёжик"]}).items():
            for words in (folded(query).split() for query in queries):
                passed = notes.page(conn, space, containing=words)
                assert [note.text for note in passed if holds(note, words)] == [text], words
        # The database does the turning away, or a search would read every note.
        for word in ("собака", "狗", "zebra", "creme"):
            passed = {note.text for note in notes.page(conn, space, containing=[word])}
            assert passed <= {normalize("NFD", "Đường Nguyễn Huệ")}
