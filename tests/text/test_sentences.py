import pytest
from hypothesis import given
from hypothesis import strategies as st

from memthru.text.sentences import sentence_at, sentence_spans, sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["no punctuation at all here"],
        ["my ex never liked cats.", "anyway, i am allergic.", "ok.", "yes!!", "what?!", "fine"],
        ["Dr. Okafor lives at 14 Elm St. near v1.2 of a.b.com.", "It is os.Path."],
        ['He said "Forget it. Go home."', "Then he left."],
        ["Am 3. März kam er.", "Это да.", "¿Qué tal?"],
        ["我住在北京。", "我喜欢猫！", "好"],
    ],
)
def test_a_line_is_split_where_a_reader_would(parts):
    assert sentences(" ".join(parts)) == parts


def test_each_line_of_a_list_is_a_sentence_and_a_block_of_code_is_one():
    code = "```py\nx = 1. \n\nprint(x)\n```"
    assert sentences(f"to do\r\n1. buy milk\n- eggs\n{code}\nthanks") == [
        "to do",
        "1. buy milk",
        "- eggs",
        code,
        "thanks",
    ]


def test_a_long_line_is_split_as_its_parts_would_be():
    parts = [f"This is sentence number {number} of many." for number in range(200)]
    assert sentences(" ".join(parts)) == parts
    assert {len(part) <= 600 and part.endswith("word") for part in sentences("word " * 1000)} == {True}


def test_the_sentence_at_a_position():
    assert sentence_at("One here. Two there.", 12) == (10, 20)


@given(
    st.lists(st.sampled_from([*". ! ? 。 ``` \" ( ) ' Dr. a B 1.".split(), " ", "\n", "\ud800", "😀" * 300]))
)
def test_sentences_come_in_order_and_lose_only_white_space(pieces):
    text = "".join(pieces)
    edges = [edge for span in sentence_spans(text) for edge in span]
    assert edges == sorted(edges)
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
