"""Runs the real Claude Code or Codex under `memthru wrap`: a convention from one run must reach the next run's prompt.

python -m benchmarks.agents.real_clients PROGRAM [--keep DIR]

PROGRAM is the path of `claude` or `codex`. All of it runs in a network namespace that has only loopback, with an empty
environment, a fresh home folder, a made-up key and a scripted upstream. It needs Linux, and the embedder in the cache.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from memthru.cli.wrap.programs import project as project_of
from tests.support.upstream import Raw, Say, ScriptedUpstream

CONVENTION = "In this repository we use pnpm, never npm."
TASK = "Add a date formatting library and use it on the orders page."
TOOL_OUTPUT = "zebra-4471"
CLIENTS = {
    "claude": (
        ["-p", "{words}"],
        {
            "ANTHROPIC_API_KEY": "sk-ant-made-up",
            "ANTHROPIC_BASE_URL": "{origin}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
    ),
    "codex": (["exec", "{words}"], {"OPENAI_API_KEY": "sk-made-up", "OPENAI_BASE_URL": "{origin}/v1"}),
}


def isolated(arguments):
    """Run this file again, in a namespace of its own."""
    path = os.pathsep.join([*(str(Path(node).parent) for node in [shutil.which("node")] if node), os.defpath])
    again = [
        "env",
        "-i",
        f"PATH={path}",
        f"HF_HOME={HF_HOME}",
        sys.executable,
        "-m",
        __spec__.name,
        *arguments,
    ]
    return subprocess.call(["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])


def reply(request):
    """Has the client read a file with its own tools, Claude Code through a child agent, and then answers."""
    said = json.dumps(request.messages)
    if '"tool_result"' in said or '_call_output"' in said:
        return f"The stock code is {TOOL_OUTPUT}." if is_child(request) else "Done."
    if is_child(request):
        return Say(calls=[("Read", {"file_path": "stock.txt"})])
    if request.path.endswith("/messages"):
        errand = {
            "description": "Look up stock",
            "prompt": "Read stock.txt for me.",
            "run_in_background": False,
        }
        return Say(calls=[("Agent", errand)])
    script = 'text(await tools.exec_command({cmd: "cat stock.txt"}))'
    call = {"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": script}
    whole = {"id": request.response_id, "status": "completed", "output": [call]}
    events = [
        {"type": "response.output_item.done", "output_index": 0, "item": call},
        {"type": "response.completed", "response": whole},
    ]
    return Raw([f"event: {one['type']}\ndata: {json.dumps(one)}\n\n".encode() for one in events])


def is_child(request):
    return "x-claude-code-agent-id" in request.headers


def play(program, folder):
    arguments, variables = CLIENTS[program.stem]
    (folder / "home").mkdir()
    for project in ("shop", "blog"):
        subprocess.run(["git", "init", "--quiet", folder / project], check=True)
        (folder / project / "stock.txt").write_text(TOOL_OUTPUT)
        for name in ("AGENTS.md", "CLAUDE.md"):
            (folder / project / name).write_text("Keep commit messages short.")
    with ScriptedUpstream() as upstream:
        upstream.default = reply
        environment = dict(
            os.environ, HOME=str(folder / "home"), HF_HUB_OFFLINE="1", MEMTHRU_DATA=str(folder / "data")
        )
        environment |= {"MEMTHRU_UPSTREAM": upstream.url, "MEMTHRU_ANTHROPIC_UPSTREAM": upstream.url}
        environment |= {name: value.format(origin=upstream.origin) for name, value in variables.items()}

        def memthru(*words, project):
            command = [sys.executable, "-m", "memthru", *words]
            options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True, "timeout": 300}
            return subprocess.run(
                command, cwd=folder / project, env=environment, check=True, **options
            ).stdout

        def run(name, project, words):
            upstream.requests.clear()
            memthru("wrap", "--", program, *(one.format(words=words) for one in arguments), project=project)
            sent = [{"path": one.path, "headers": one.headers, "body": one.body} for one in upstream.requests]
            (folder / f"{name}.json").write_text(json.dumps(sent, indent=1))
            return [
                json.dumps(one.body)
                for one in upstream.requests
                if one.body and not one.task and not is_child(one)
            ]

        first = run("first", "shop", CONVENTION)
        second, other = run("second", "shop", TASK), run("other", "blog", TASK)
        persona = project_of(folder / "shop")
        stored = json.loads(memthru("notes", "list", "--json", "--persona", persona, project="shop"))["notes"]
        return {
            "the client ran its tool": TOOL_OUTPUT in first[-1],
            "the upstream refused nothing": not upstream.refusals,
            "the next run has the convention in every round": all(CONVENTION in body for body in second),
            "another project's run has not": bool(other) and not any("pnpm, never" in body for body in other),
            "only the person's words and the replies are stored": {note["text"] for note in stored}
            == {CONVENTION, TASK, "Done."},
        }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument(
        "--keep", type=Path, help="a new folder in which to leave the requests and the memory"
    )
    options = parser.parse_args()
    if options.program.stem not in CLIENTS:
        parser.error(f"PROGRAM must be one of {', '.join(CLIENTS)}")
    if "HOME" in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(isolated(sys.argv[1:]) if "HOME" in os.environ else "the namespace has more than loopback")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "run")).absolute()
        folder.mkdir(parents=True)
        checks = play(options.program.absolute(), folder)
    for claim, holds in checks.items():
        print(f"{'ok  ' if holds else 'FAIL'} {claim}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
