import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from memthru.cli import run
from memthru.memory import notes, open_memory
from memthru.notes import Space, now
from memthru.policy.model import NightlyPolicy
from memthru.save.nightly.schedule import last_due, queue_due
from memthru.store import jobs, nightly, spaces
from tests.support.programs import eventually
from tests.support.server import serve, settings_for

SPACE = Space()
ON, OFF = NightlyPolicy(), NightlyPolicy(enabled=False)


def write(memory, space=SPACE, last_pass=None):
    memory.space(space).notes.add(notes.Draft(text="I keep bees"))
    if last_pass:
        with memory.db.write(space) as change:
            nightly.finish(change, last_pass.timestamp())


def queue(memory, default=ON, by_policy=None, **later):
    return queue_due(memory.db, default, by_policy or {}, now() + timedelta(**later), UTC)


def test_the_hour_is_local_and_follows_the_clock_change():
    lisbon = ZoneInfo("Europe/Lisbon")
    due = [last_due(time(3), datetime(2026, 3, 29, hour, 30, tzinfo=UTC), lisbon) for hour in (1, 2)]
    assert [moment.astimezone(UTC) for moment in due] == [
        datetime(2026, 3, 28, 3, tzinfo=UTC),
        datetime(2026, 3, 29, 2, tzinfo=UTC),
    ]


def test_a_space_is_queued_once_a_night(memory):
    write(memory)
    assert [queue(memory), queue(memory, days=1), queue(memory, days=1)] == [[], [SPACE], []]
    with memory.db.read() as conn:
        assert "consolidate" in [job.kind for job in jobs.listed(conn, SPACE)]
    assert queue(memory, days=2) == [SPACE]


def test_an_unchanged_space_is_queued_once_a_week(memory):
    write(memory, last_pass=now())
    assert [queue(memory, days=5), queue(memory, days=7)] == [[], [SPACE]]


def test_a_spaces_own_policy_decides(memory):
    agent = Space(user="agent")
    write(memory), write(memory, agent)
    memory.space(agent).choices.set(policy="agent")
    assert queue(memory, ON, {"agent": OFF, "hybrid": ON}, days=1) == [SPACE]
    assert queue(memory, OFF, {"agent": ON, "hybrid": OFF}, days=2) == [agent]


def test_it_waits_until_the_chat_has_gone_quiet(memory):
    write(memory, last_pass=now() - timedelta(days=2))
    with memory.db.write(SPACE) as change:
        spaces.note_turn(change, 0)
    assert [queue(memory, minutes=5), queue(memory, minutes=16)] == [[], [SPACE]]


def test_of_several_replicas_one_queues_it(memory):
    write(memory)
    with open_memory(memory.settings) as other, ThreadPoolExecutor(4) as pool:
        queued = list(pool.map(lambda replica: queue(replica, days=1), [memory, other] * 4))
    assert sorted(map(len, queued)) == [0] * 7 + [1]


def test_a_server_that_was_off_at_night_catches_up(tmp_path, database_url):
    with open_memory(settings_for(tmp_path, database_url=database_url, embedder="none")) as memory:
        write(memory, last_pass=now() - timedelta(days=2))
        write(memory)
    with serve(tmp_path, database_url=database_url, embedder="none") as server:
        person = server.person("default")
        eventually(lambda: person.texts() == ["I keep bees"], "the duplicate to be merged")


def test_the_route_and_the_command_run_it_on_demand(person, proxy, capsys, monkeypatch):
    for day in (1, 2, 3):
        person.write("I keep bees.", time=f"2026-03-0{day}")
    outcome = person.call("POST", "/api/consolidate")
    [suggested] = outcome["suggested"]
    assert (outcome["merged"], suggested["kind"]) == (2, "pin")
    person.call("POST", f"/api/reviews/{suggested['id']}/approve")

    person.write("i keep bees", time="2026-02-01")
    monkeypatch.setenv("MEMTHRU_UPSTREAM", "echo")
    assert run(["consolidate", "--data", str(proxy.data), "--user", person.user, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["merged"] == 1
    assert [note["time"] for note in person.notes(pinned=True)] == ["2026-02-01T00:00:00Z"]


def test_forgetting_reaches_merged_duplicates_and_suggestions(person):
    def copies(value):
        return person.call("POST", "/api/audit", {"value": value})["copies"]

    for day in (1, 2, 3):
        person.write("My hive is named Zzyzx.", time=f"2026-03-0{day}")
        person.write("My kayak is named Qwyll.", time=f"2026-03-0{day}")
        person.load([{"role": "user", "content": f"I met Vorqa on day {day}.", "conversation": str(day)}])
    assert "Vorqa" in json.dumps(person.call("POST", "/api/consolidate"))
    assert all(map(copies, ("Zzyzx", "Qwyll", "Vorqa")))
    person.call("DELETE", f"/api/notes/{person.notes(q='Zzyzx')[0]['id']}")
    person.call("PATCH", f"/api/notes/{person.notes(q='Qwyll')[0]['id']}", {"text": "My kayak has no name."})
    person.call("POST", "/api/forget", {"value": "Vorqa"})
    assert [copies(value) for value in ("Zzyzx", "Qwyll", "Vorqa")] == [0, 0, 0]
