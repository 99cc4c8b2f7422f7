"""Writes docs/cli.md from each command's --help. Run `python -m tests.cli.reference` after changing one."""

import re
from pathlib import Path

import typer

from memthru.cli import create_cli

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
SHARED = ("--tenant", "--user", "--persona", "--shared", "--data", "--config", "--json", "--help")
TYPES = re.compile(r"\s*<[^|]*>$|(?<=]) <.*>$|\s*\[(\d+<=)?(x[<>]=\d+|required)]$|; (\d+<=)?x[<>]=\d+")
OPENING = """\
# Commands

Generated from `--help` by `python -m tests.cli.reference`; a test keeps it current.

Commands open the database themselves. They work with or without a running server, which sees their changes at once.
A mistake gets one line on stderr and a non-zero exit. These options are shared, and are left out below:

| Option | Meaning |
|---|---|
| `--tenant`, `--user`, `--persona` | The space. Each is `default` unless given. |
| `--shared NAME` | In place of a user: the tenant's shared memory of that name. |
| `--data DIR`, `--config FILE` | The installation: see [settings](settings.md). |
| `--json` | Print JSON, in the shapes of the [API](api.md). |
"""


def commands(context=None):
    """The context of every command that does something itself, in the order of the help."""
    root = typer.main.get_command(create_cli()) if context is None else None
    context = context or root.context_class(root, info_name="memthru", terminal_width=110)
    inner = getattr(context.command, "commands", {})
    if not inner or any(param.opts[0] != "--version" for param in context.command.params):
        yield context
    for name, command in inner.items():
        yield from commands(command.context_class(command, parent=context, info_name=name))


def page():
    sections, explained = [OPENING], set()
    for context in commands():
        arguments, rows, again = [], [], []
        for param in context.command.params:
            if param.opts[0] in SHARED or not (record := param.get_help_record(context)):
                continue
            name, meaning = (TYPES.sub("", part) for part in record)
            if param.param_type_name == "argument":
                arguments.append(name if param.required or name[0] in "[-" else f"[{name}]")
            if (name, meaning) in explained and name.startswith("--"):
                again.append(f"`{name.split()[0]}`")
            elif meaning:
                rows.append(f"- `{name.strip('[]')}`: " + " ".join(meaning.split()))
                explained.add((name, meaning))
        rows += [f"- As above: {', '.join(again)}."] if again else []
        heading = " ".join([context.command_path.removeprefix("memthru "), *arguments])
        parts = (f"## {heading}", " ".join(context.command.help.split()), "\n".join(rows))
        sections.append("\n\n".join(filter(None, parts)) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
