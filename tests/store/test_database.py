import sqlite3

import pytest

from memthru.errors import BadSetting
from memthru.memory import open_memory
from tests.support.server import settings_for


def test_an_sqlite_without_returning_stops_start_up(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with (
        pytest.raises(BadSetting, match=r"needs SQLite 3\.35 .* has 3\.34\.1"),
        open_memory(settings_for(tmp_path)),
    ):
        pass
