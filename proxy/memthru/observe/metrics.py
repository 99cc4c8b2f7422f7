"""The Prometheus series. Every label value comes from memthru's own code, never from a request."""

import os
from collections.abc import Mapping
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names the folder through which workers share their series."""

_Among = Literal["mostrecent", "livesum", "livemin"]
_SECONDS = (0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.shared = SHARED_FOLDER in os.environ
        """This is one of several workers, whose series are added up from files."""
        self._process = ProcessCollector(namespace="memthru", registry=None if self.shared else registry)
        self._of_process: dict[str, Gauge] = {}

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="memthru", registry=registry)

        def gauge(name: str, meaning: str, *labels: str, among: _Among = "mostrecent") -> Gauge:
            return Gauge(
                name, meaning, labels, namespace="memthru", registry=registry, multiprocess_mode=among
            )

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, namespace="memthru", registry=registry, buckets=_SECONDS)

        self._requests = counter("requests", "Chat requests, by X-Memory-Status.", "status", "reason")
        self._degraded = counter("degraded_requests", "Chat requests forwarded in spite of memory trouble.")
        self._delay = histogram("added_delay_seconds", "Time added before a request is forwarded.")
        self._stages = histogram("stage_seconds", "Time spent in each stage of a request.", "stage")
        self._client_tokens = counter("client_tokens", "Prompt tokens that clients sent.")
        self._sent_tokens = counter("sent_tokens", "Prompt tokens sent upstream, notes included.")
        self._saved_tokens = counter("saved_tokens", "Prompt tokens by which requests were shortened.")
        self._notes = counter("notes_injected", "Notes put into prompts.")
        self._jobs = gauge("queue_jobs", "Background jobs in the database.", "state")
        self._age = gauge("queue_oldest_seconds", "Age of the oldest pending job.")
        self._unembedded = gauge("notes_unembedded", "Notes that wait for the embedder.")
        self._index_bytes = gauge(
            "index_bytes", "Memory held by search indexes; MEMTHRU_INDEX_MB caps it.", among="livesum"
        )
        self._index_spaces = gauge("index_spaces", "Spaces whose search index is in memory.", among="livesum")
        self._at_cap = gauge("users_at_cap", "Users who have reached a cap: storage, or tokens today.", "cap")
        self._database = gauge("database_up", "1 if the database answered this scrape.")
        self._embedder = gauge(
            "embedder_ready", "1 unless the embedder is loading or missing.", among="livemin"
        )

    def request(
        self,
        stages: Mapping[str, float],
        status: str,
        reason: str | None,
        client_tokens: int,
        sent_tokens: int,
        notes: int,
    ) -> None:
        """`stages` are the seconds spent before forwarding; their sum is the added delay."""
        self._requests.labels(status, reason or "").inc()
        if status == "degraded":
            self._degraded.inc()
        for name, seconds in stages.items():
            self.stage(name, seconds)
        self._delay.observe(sum(stages.values()))
        self._client_tokens.inc(client_tokens)
        self._sent_tokens.inc(sent_tokens)
        self._saved_tokens.inc(max(client_tokens - sent_tokens, 0))
        self._notes.inc(notes)

    def stage(self, name: str, seconds: float) -> None:
        """For a stage that comes after forwarding, such as the save."""
        self._stages.labels(name).observe(seconds)

    def queue(self, pending: int, waiting: int, failed: int, oldest_seconds: float, unembedded: int) -> None:
        for state, jobs in (("pending", pending), ("waiting", waiting), ("failed", failed)):
            self._jobs.labels(state).set(jobs)
        self._age.set(oldest_seconds)
        self._unembedded.set(unembedded)

    def caps(self, reached: Mapping[str, int]) -> None:
        for cap, users in reached.items():
            self._at_cap.labels(cap).set(users)

    def database(self, up: bool) -> None:
        self._database.set(up)

    def process(self, spaces: int, index_bytes: int, embedder_ready: bool) -> None:
        """What only this process knows."""
        self._index_spaces.set(spaces)
        self._index_bytes.set(index_bytes)
        self._embedder.set(embedder_ready)
        for family in self._process.collect() if self.shared else ():
            [(name, _, value, *_)] = family.samples
            if name not in self._of_process:
                among: _Among = "livemin" if name.endswith("start_time_seconds") else "livesum"
                self._of_process[name] = Gauge(
                    name, family.documentation, registry=None, multiprocess_mode=among
                )
            self._of_process[name].set(value)

    def text(self) -> bytes:
        """Every series, in Prometheus's text format."""
        if not self.shared:
            return generate_latest(self.registry)
        MultiProcessCollector(everyone := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
