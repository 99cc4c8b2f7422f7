"""The token table and the table of models are private files of LiteLLM's."""

import subprocess
import sys
from pathlib import Path

import pytest

from memthru import tokens
from memthru.upstream.catalogue import window_of
from tests.support.server import environment


def test_the_locked_litellm_is_the_one_that_errors_name_and_has_both_tables():
    lock = (Path(__file__).parents[2] / "requirements.lock").read_text()
    assert f"\nlitellm=={tokens.TESTED_LITELLM} " in lock
    assert tokens.load().encode_ordinary("hello world") == [15339, 1917]
    assert window_of("gpt-4o-mini") == 128_000


@pytest.mark.parametrize(("table", "cause"), [(None, "has no file"), (b"IQ== 0\n", "different token table")])
def test_a_litellm_without_the_token_table_is_named_with_the_fix(tmp_path, table, cause):
    place = tmp_path / "litellm" / tokens._RANKS
    place.parent.mkdir(parents=True)
    (tmp_path / "litellm" / "__init__.py").touch()
    if table:
        place.write_bytes(table)
    program = [sys.executable, "-c", "from memthru import tokens; tokens.count('Hi')"]
    failure = subprocess.run(program, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True)
    assert cause in failure.stderr
    assert f"pip install litellm=={tokens.TESTED_LITELLM}" in failure.stderr
