"""Finds every regular expression in the package, and writes the texts that each would be slowest on."""

import ast
import importlib
import re
import signal
import time
import tomllib
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from re import _constants as op
from re import _parser
from typing import NamedTuple

import memthru

ROOT = Path(memthru.__file__).parent
ALPHABET = "a \n1A.,-_'\"/:<>()[]{}*`=@+\\#!\té我"
CATEGORIES = {
    op.CATEGORY_DIGIT: r"\d",
    op.CATEGORY_NOT_DIGIT: r"\D",
    op.CATEGORY_SPACE: r"\s",
    op.CATEGORY_NOT_SPACE: r"\S",
    op.CATEGORY_WORD: r"\w",
    op.CATEGORY_NOT_WORD: r"\W",
}
REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
FUNCTIONS = {"compile", "match", "fullmatch", "search", "sub", "subn", "split", "findall", "finditer"}


class Found(NamedTuple):
    name: str
    pattern: re.Pattern
    anchored: str | None
    """ "match" or "fullmatch", if the package never searches with it."""

    def run(self, text):
        return (
            getattr(self.pattern, self.anchored)(text) if self.anchored else self.pattern.sub(text[:0], text)
        )


def modules_with(source):
    """The package's modules whose source matches this pattern."""
    paths = [path for path in sorted(ROOT.rglob("*.py")) if re.search(source, path.read_text("utf-8"))]
    names = [".".join(path.relative_to(ROOT.parent).with_suffix("").parts) for path in paths]
    return [importlib.import_module(name.removesuffix(".__init__")) for name in names]


def every_pattern():
    """Those that modules hold, however deep in tables and objects, those written out in calls, and the apps'."""
    modules = modules_with(r"\bre\.[a-z]")
    trees = {module: ast.parse(Path(module.__file__).read_text("utf-8")) for module in modules}
    found = {}
    for module, tree in trees.items():
        uses = _uses(tree)
        for name, value in vars(module).items():
            for pattern in _held(value, 5):
                only = uses[name] if value is pattern else set()
                anchored = max(only) if only and only <= {"match", "fullmatch"} else None
                found.setdefault((pattern, anchored), f"{module.__name__}.{name}")
        for line, function, pattern in _written_out(module, tree):
            anchored = function if "match" in function else None
            found.setdefault((pattern, anchored), f"{module.__name__}:{line}")
    for app in tomllib.loads((ROOT / "protocols/apps.toml").read_text("utf-8"))["apps"]:
        for kind, rules in app.items():
            for rule in rules if isinstance(rules, list) else ():
                if isinstance(rule, dict) and "pattern" in rule:
                    anchored = None if kind == "wrappers" else "match"
                    found[re.compile(rule["pattern"]), anchored] = (
                        f"protocols.{app['name']}: {rule['pattern'][:30]}"
                    )
    return [Found(name.removeprefix("memthru."), *key) for key, name in found.items()]


def _uses(tree):
    """For each name, the methods that are called on it. Passing it on counts as any use."""
    uses = defaultdict(set)
    for parent in ast.walk(tree):
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load):
                uses[child.id].add(getattr(parent, "attr", "any"))
    return uses


def _held(value, depth):
    if isinstance(value, re.Pattern):
        yield value
    elif depth:
        if isinstance(value, dict):
            inner = value.values()
        elif isinstance(value, tuple | list | set | frozenset):
            inner = value
        else:
            own = (value if isinstance(value, type) else type(value)).__module__.startswith("memthru")
            inner = getattr(value, "__dict__", {}).values() if own else ()
        for item in inner:
            yield from () if isinstance(item, str | int) else _held(item, depth - 1)


def _written_out(module, tree):
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for call in (node for function in functions for node in ast.walk(function) if isinstance(node, ast.Call)):
        owner, _, function = ast.unparse(call.func).partition(".")
        if owner == "re" and function in FUNCTIONS:
            given = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
            flags = [ast.unparse(one) for one in given if re.match(r"re\.[A-Z]", ast.unparse(one))]
            try:
                pattern = eval(f"re.compile({', '.join([ast.unparse(call.args[0]), *flags])})", vars(module))
            except (
                NameError
            ):  # it is built from an argument, and is tried through the function that builds it
                continue
            yield call.lineno, function, pattern


def slow_texts(pattern, rng, tries):
    """Pairs of a lead and a piece to repeat: a way up to each open-ended repeat, and what it goes round on."""
    found = set()
    tree = _parser.parse(pattern.pattern, pattern.flags)
    for _ in range(tries):
        for lead, piece in _loops(tree, "", rng):
            found |= {(lead, piece), ("", lead + piece), ("", f"{lead}{piece} ")}
    return sorted(pair for pair in found if pair[1].strip(" ") or pair[1] == " ")


def _loops(tree, lead, rng):
    for kind, value in tree:
        if kind in REPEATS and value[1] > 300:
            yield lead, _sample(value[2], rng)
        for inner in _inner(kind, value):
            yield from _loops(inner, lead, rng)
        lead += _sample([(kind, value)], rng)


def _inner(kind, value):
    if kind is op.BRANCH:
        return value[1]
    if kind is op.ATOMIC_GROUP:
        return [value]
    return [value[-1]] if kind in (*REPEATS, op.SUBPATTERN, op.ASSERT, op.ASSERT_NOT) else []


def _sample(tree, rng):
    text = ""
    for kind, value in tree:
        if kind is op.LITERAL:
            text += chr(value)
        elif kind in (op.ANY, op.NOT_LITERAL):
            text += _early([char for char in ALPHABET if ord(char) != value], rng)
        elif kind is op.IN:
            text += _early(_members(value), rng)
        elif kind in REPEATS:
            text += "".join(_sample(value[2], rng) for _ in range(max(value[0], rng.randrange(2))))
        elif kind in (op.BRANCH, op.SUBPATTERN, op.ATOMIC_GROUP):
            text += _sample(rng.choice(_inner(kind, value)), rng)
    return text


def _early(options, rng):
    """Letters and white space are what most classes share, so they are chosen most."""
    return options[min(rng.randrange(len(options)), rng.randrange(6))] if options else ""


def _members(items):
    listed = [
        chr(value if kind is op.LITERAL else value[0])
        for kind, value in items
        if kind in (op.LITERAL, op.RANGE)
    ]

    def holds(char):
        return any(
            (kind is op.LITERAL and ord(char) == value)
            or (kind is op.RANGE and value[0] <= ord(char) <= value[1])
            or (kind is op.CATEGORY and re.match(CATEGORIES[value], char))
            for kind, value in items
        )

    return [char for char in dict.fromkeys([*ALPHABET, *listed]) if holds(char) != (items[0][0] is op.NEGATE)]


class OutOfTime(BaseException):
    pass


@contextmanager
def cpu_limit(seconds):
    def stop(*_):
        raise OutOfTime

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def cpu_time(read, text):
    started = time.thread_time()
    read(text)
    return time.thread_time() - started


def grows_too_fast(read, text_of, size, quick):
    """Whether eight times the text takes over 28 times the CPU time. Linear is 8, and quadratic 64.

    What is done in `quick` seconds at `size` passes at once. The rest must fail three times running, and
    other processes do not count towards a thread's CPU time, so a busy machine fails nothing.
    """
    small, large = text_of(size // 4), text_of(size * 2)
    try:
        with cpu_limit(5):
            if cpu_time(read, text_of(size)) < quick:
                return False
            return all(cpu_time(read, large) > 28 * max(cpu_time(read, small), 1e-5) for _ in range(3))
    except OutOfTime:
        return True
