"""Where the embedder knows only English, other languages are recalled by keyword."""

import pytest

from memthru.memory import open_memory
from tests.support.server import settings_for

NOTES = {
    "我的猫叫什么名字？": "我的猫叫小白，今年三岁",
    "我在哪里工作？": "我在上海的一家银行工作",
    "私の自転車はどこ？": "自転車は駅の前に置いてある",
    "우리 강아지 이름이 뭐야?": "강아지가 콩이라고 불려요",
    "แมวของฉันชื่ออะไร": "ฉันมีแมวชื่อส้ม",
    "Как зовут мою собаку?": "Моя собака Шарик любит гулять",
    "मेरी बहन कहाँ रहती है?": "मेरी बहन दिल्ली में रहती है",
    "Wo steht mein Fahrrad?": "Mein Fahrrad steht in der Garage",
    "¿cual es mi cafe favorito?": "Mi café favorito es el de la esquina",
}


@pytest.fixture(scope="module")
def english_memory(tmp_path_factory):
    with open_memory(settings_for(tmp_path_factory.mktemp("english"), embedder="english")) as memory:
        yield memory


@pytest.fixture
def polyglot(english_memory, mind_of):
    mind = mind_of(english_memory)
    mind.chatter(12)
    for text in (*NOTES.values(), "Meine Schwester wohnt in Bremen", "周末我去爬山了"):
        mind.add(text)
    return mind


def test_each_script_is_found_by_its_words_alone(polyglot):
    assert {asked: polyglot.texts(asked) for asked in NOTES} == {
        asked: [said] for asked, said in NOTES.items()
    }


@pytest.mark.parametrize(
    "words", ["法国的首都是哪里？", "Почему небо голубое?", "Wie hoch ist der Eiffelturm?"]
)
def test_sharing_a_language_is_no_fit(polyglot, words):
    assert polyglot.texts(words) == []
