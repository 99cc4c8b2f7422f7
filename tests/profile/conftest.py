import pytest

from tests.support.server import serve


@pytest.fixture(scope="package")
def extracting(shared_upstream, tmp_path_factory):
    """The real embedder, and extraction that waits for a flush."""
    folder = tmp_path_factory.mktemp("extracting")
    (folder / "patient.toml").write_text("version = 1\n[facts]\nquiet_seconds = 3600\n")
    with serve(folder / "data", upstream=shared_upstream.url, policy=str(folder / "patient.toml")) as server:
        yield server


@pytest.fixture
def known(extracting, upstream):
    """A person whose words an extractor reads."""
    return extracting.person()


@pytest.fixture
def tell(upstream):
    """Says something in a new chat. Each fact is (key, value) or (key, value, more), and quotes the whole message."""

    def tell(person, text, *facts, time=None, **fields):
        claims = [
            {"subject": "user", "key": key, "value": value, "quote": text} | fields | dict(*more)
            for key, value, *more in facts
        ]
        upstream.on_task("extract", {"facts": claims})
        person.send(text, **({"time": f"{time}T12:00:00Z"} if time else {}))
        person.flush()

    return tell


@pytest.fixture
def shown(upstream):
    """What memthru adds to words that open a new chat."""

    def shown(person, words="hey", time=None, **options):
        person.send(words, mode="read", **options, **({"time": f"{time}T12:00:00Z"} if time else {}))
        return upstream.chats[-1].prompt.removesuffix(words)

    return shown
