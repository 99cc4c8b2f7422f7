"""A tool loop stays within its budget: old results are cleared in batches, and the calls stay."""

import json
import random
from itertools import pairwise

import pytest

from tests.support.agent_loop import AgentLoop, call, is_paired, results
from tests.support.conversations import extends, filler

PROTOCOLS = ["chat", "responses", "messages"]
TASK = "Find out why the build fails."


def sent_tokens(response):
    return int(response.headers["x-memory-tokens"].split(", ")[1].removeprefix("sent="))


def run(loop, sizes, **more):
    loop.ask(TASK, call("build.log", **more))
    for number, words in enumerate(sizes):
        loop.answer([filler(number, words)], call(f"file_{number}.py", **more))
    return loop


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_old_results_become_stubs_in_batches_and_the_newest_stay(person, upstream, protocol):
    loop = run(AgentLoop(person, upstream, protocol, budget=2500), [200] * 24)

    assert max(map(sent_tokens, loop.responses)) <= 2500
    assert {response.headers["x-memory-status"] for response in loop.responses} == {"ok"}
    assert all(is_paired(items) and TASK in json.dumps(items) for items in loop.sent)
    assert 1 < sum(not extends(later, earlier) for earlier, later in pairwise(loop.sent)) <= 5
    last = results(loop.sent[-1])
    assert len(last) == 24 and last[-3:] == [filler(number, 200) for number in (21, 22, 23)]
    assert last[0].startswith("[read_file result cleared: 2") and last[0].endswith(" tokens]")

    trace = loop.responses[-1].headers["x-memory-trace"]
    cleared = person.call("GET", f"/api/traces/{trace}")["trimmed"]["cleared"]
    stubs = sum(text.startswith("[") for text in last)
    assert (cleared["results"], cleared["tools"]) == (stubs, {"read_file": stubs})
    assert (
        f"{stubs} old tool results"
        in person.api.get(f"/ui/replies/{trace}", params={"user": person.user}).text
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_giant_result_keeps_its_head_and_tail_and_those_bytes_hold(person, upstream, protocol):
    loop = AgentLoop(person, upstream, protocol, budget=3000)
    loop.ask(TASK, call("build.log"))
    giant = f"FIRST LINE\n{filler(1, 20_000)}\nLAST LINE"
    assert sent_tokens(loop.answer([giant], call("a.py"))) <= 3000
    [kept] = results(loop.sent[-1])
    assert kept.startswith("FIRST LINE") and kept.endswith("LAST LINE") and "middle is cleared" in kept

    loop.answer([filler(2, 100)], "Done.")
    assert extends(loop.sent[-1], loop.sent[-2])


def test_results_that_the_model_has_not_read_are_never_stubs(person, upstream):
    loop = AgentLoop(person, upstream, budget=2000)
    loop.ask(TASK, call(*"abcdef"))
    assert sent_tokens(loop.answer([filler(number, 900) for number in range(6)], "Done.")) <= 2000
    assert [text[:7] for text in results(loop.sent[-1])] == [f"Item {number}:" for number in range(6)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_finished_long_turn_is_cleared_before_it_is_dropped(person, upstream, protocol):
    loop = run(AgentLoop(person, upstream, protocol, budget=2500), [600] * 8)
    loop.answer([filler(9, 600)], "The lock file was stale.")
    assert sent_tokens(loop.ask("Why was it stale? " + filler(10, 700), "Nobody had updated it.")) <= 2500
    forwarded = json.dumps(loop.sent[-1])
    assert TASK in forwarded and "The lock file was stale." in forwarded and is_paired(loop.sent[-1])


def test_a_regenerate_begins_its_loop_with_nothing_cleared(person, upstream):
    loop = run(AgentLoop(person, upstream, budget=2500, conversation="c"), [200] * 14)
    assert results(loop.sent[-1])[0].startswith("[")
    loop.items = []
    run(loop, [200] * 2)
    assert results(loop.sent[-1]) == [filler(0, 200), filler(1, 200)]


def test_under_the_agent_policy_only_a_budget_clears(person, upstream):
    free = run(AgentLoop(person, upstream, policy="agent"), [20_000] * 2)
    assert results(free.sent[-1]) == [filler(0, 20_000), filler(1, 20_000)]
    held = run(AgentLoop(person, upstream, policy="agent", budget=2500, conversation="other"), [400] * 8)
    assert max(map(sent_tokens, held.responses)) <= 2500


def test_signed_thinking_stays_valid_through_a_cut(person, upstream):
    # The scripted upstream refuses a thinking block whose past has changed, as Anthropic does.
    loop = run(AgentLoop(person, upstream, "messages", budget=2500), [200] * 16, reasoning="Let me look.")
    assert '"thinking"' in json.dumps(loop.sent[-1]) and results(loop.sent[-1])[0].startswith("[")


def test_reasoning_from_before_a_cut_stays_out_and_later_reasoning_stays_in(person, upstream):
    loop = run(AgentLoop(person, upstream, "responses", budget=2500), [200] * 16, reasoning="Let me look.")
    written_under = {}
    for items, response in zip(loop.sent, loop.responses, strict=True):
        for at, item in enumerate(items):
            if item.get("type") == "reasoning":
                assert items[:at] == written_under[item["id"]]
        written_under |= {one["id"]: items for one in response.json()["output"] if one["type"] == "reasoning"}
    assert any(item.get("type") == "reasoning" for item in loop.sent[-1])
    assert results(loop.sent[-1])[0].startswith("[")


@pytest.mark.parametrize("seed", range(3))
def test_no_request_of_a_generated_session_passes_its_budget(person, upstream, seed):
    rng, loop = (
        random.Random(seed),
        AgentLoop(person, upstream, PROTOCOLS[seed % len(PROTOCOLS)], budget=4000),
    )
    for turn in range(3):
        loop.ask(f"Task {turn}: " + filler(turn, rng.choice([5, 300])), call("a"))
        for number in range(rng.randint(1, 9)):
            texts = [filler(number, rng.choice([5, 80, 700, 6000])) for _ in loop.calls]
            loop.answer(texts, call(*"abcd"[: rng.randint(1, 4)]))
        loop.answer(["ok"] * len(loop.calls), f"Finished task {turn}.")
    assert max(map(sent_tokens, loop.responses)) <= 4000
    assert all(map(is_paired, loop.sent))
