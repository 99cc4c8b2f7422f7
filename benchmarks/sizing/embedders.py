"""What each built-in embedder costs: a server's resident memory before and after a space moves, and CPU time.

python -m benchmarks.sizing.embedders
"""

import re
import tempfile
import time
from pathlib import Path

from memthru.recall import embedders
from tests.support.server import serve_apart

SAID = {
    "english": [
        "My dog is called Bruno.",
        "I have worked in a bakery since March.",
        "My sister lives in Bremen.",
    ],
    "multilingual": [
        "Mein Hund heißt Bruno.",
        "Ich arbeite seit März in einer Bäckerei.",
        "我妹妹住在不来梅。",
    ],
}
REPEATS = 50


def main():
    with tempfile.TemporaryDirectory() as scratch, serve_apart(Path(scratch, "data")) as server:
        for name, sentences in SAID.items():
            folder = embedders.on_disk(name) or embedders.download(name)
            person = server.person()
            for sentence in sentences:
                person.send(sentence)
            person.flush()
            time.sleep(11)  # The server gives freed memory back every ten seconds.
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            resident = int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024
            embedder, began = embedders.OnnxEmbedder(folder), time.process_time()
            embedder.passages(sentences * REPEATS)
            each = (time.process_time() - began) / len(sentences) / REPEATS
            files = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            print(
                f"{name:13}{files / 1e6:4.0f} MB on disk; server {resident:.0f} MB; {each * 1000:.1f} ms a sentence"
            )


if __name__ == "__main__":
    main()
