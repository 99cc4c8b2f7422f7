"""Replays a generated tool loop through the proxy, and reports its largest request and what a provider could cache.

    python -m benchmarks.tool_loop.run [--rounds 300] [--budget 24000] [--protocol chat|responses|messages]

Tokens are counted here from what reached the upstream, with the same tokenizer and none of the proxy's sums.
"""

import argparse
import random
import tempfile
from itertools import pairwise

from memthru import tokens
from tests.support.agent_loop import AgentLoop, call, is_paired, shared_prefix
from tests.support.conversations import filler
from tests.support.server import serve
from tests.support.upstream import ScriptedUpstream

# Words in a result, and how often: most are a few lines, some are whole files, and a few are larger than the budget.
SIZES = {15: 35, 120: 30, 600: 22, 2500: 10, 8000: 2, 30_000: 1}
_NOT_READ = ("id", "type", "role", "status", "call_id", "tool_call_id", "tool_use_id")


def size(value):
    if isinstance(value, dict):
        return sum(size(inner) for name, inner in value.items() if name not in _NOT_READ)
    if isinstance(value, list):
        return sum(map(size, value))
    return tokens.count_once(value) if isinstance(value, str) else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--budget", type=int, default=24_000)
    parser.add_argument("--protocol", default="chat", choices=["chat", "responses", "messages"])
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng = random.Random(given.seed)
    with tempfile.TemporaryDirectory() as data, ScriptedUpstream() as upstream:
        urls = {"upstream": upstream.url, "anthropic_upstream": upstream.url}
        with serve(data, embedder="none", extract_model="none", **urls) as proxy:
            loop = AgentLoop(proxy.person(), upstream, given.protocol, budget=given.budget)
            loop.ask("Find out why the nightly build fails, and fix it.", call("build.log"))
            for number in range(given.rounds):
                [words] = rng.choices(list(SIZES), list(SIZES.values()))
                loop.answer([filler(number, words)], call(f"src/module_{number}.py"))

    sizes = [size(items) + 4 * len(items) for items in loop.sent]
    prefixes = [shared_prefix(later, earlier) for earlier, later in pairwise(loop.sent)]
    cached = sum(size(items) + 4 * len(items) for items in prefixes)
    print(f"the client's last request: {size(loop.items):,} tokens")
    print(
        f"the largest request sent:  {max(sizes):,} tokens; {sum(n > given.budget for n in sizes)} over the budget"
    )
    print(
        f"requests with a broken pair of call and result: {sum(not is_paired(items) for items in loop.sent)}"
    )
    print(
        f"cuts: {sum(len(same) < len(earlier) for same, earlier in zip(prefixes, loop.sent, strict=False))}"
    )
    print(f"tokens sent in a prefix that the request before had: {cached / sum(sizes):.1%}")


if __name__ == "__main__":
    main()
