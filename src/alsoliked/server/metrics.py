"""Prometheus metrics, summed over the workers."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from alsoliked.server.asgi import headers_for

HEADERS = headers_for("text/plain; version=0.0.4; charset=utf-8")
SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
FALLBACK_SOURCES = frozenset({"popular", "trending", "people-like-you"})
COUNTERS = {
    "results": "Results given in shelves, and in lists that the fallback may fill.",
    "fallback_results": "Those of them that came from the fallback, for want of better.",
}
# Each is a field of the status: its metric's name, and what it means.
GAUGES = {
    "table_age": ("table_age_seconds", "Seconds since the table in use was built."),
    "users": ("users", "People in the table."),
    "items": ("items", "Items in the table."),
    "events": ("events", "Events in the store."),
    "stale": ("table_stale", "1 while the store has changes that the table lacks."),
    "rebuild_seconds": ("rebuild_seconds", "How long the last stored rebuild took."),
}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._latency = Histogram(
            "alsoliked_request_seconds",
            "Time from a request's arrival in Python to its reply.",
            ["method", "path", "status"],
            buckets=SECONDS,
            registry=self._registry,
        )
        self._series: dict[tuple[str, str, int], Histogram] = {}
        self._results, self._fallbacks = (
            Counter(f"alsoliked_{name}", meaning, registry=self._registry)
            for name, meaning in COUNTERS.items()
        )

    def count_results(self, reply: Mapping[str, Any]) -> None:
        """Of a shelf, which says how many filled it, or of a list that may have been filled."""
        self._results.inc(len(rows := reply["results"]))
        if (fallbacks := reply.get("fallbacks")) is None:
            fallbacks = sum(row["source"] in FALLBACK_SOURCES for row in rows)
        if fallbacks:
            self._fallbacks.inc(fallbacks)

    def observe(self, method: str, path: str, status: int, seconds: float) -> None:
        # Looking up labels costs more than the observation.
        if (series := self._series.get(key := (method, path, status))) is None:
            series = self._series[key] = self._latency.labels(*key)
        series.observe(seconds)

    def page(self, status: Mapping[str, Any] | None) -> bytes:
        """`status` is of the source, which all workers share. It is None while not ready."""
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counts = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        counted = list(counts.collect())
        return generate_latest(_Page([*counted, *_share(counted), *_gauges(status or {})]))


@dataclass
class _Page(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _share(counted: list[Metric]) -> Iterator[Metric]:
    totals = {sample.name: sample.value for metric in counted for sample in metric.samples}
    results, fallbacks = (totals.get(f"alsoliked_{name}_total", 0) for name in COUNTERS)
    if results:
        meaning = "The share of results that were fallback, since the start."
        yield _gauge("fallback_share", meaning, fallbacks / results)


def _gauges(status: Mapping[str, Any]) -> Iterator[Metric]:
    yield _gauge("ready", "1 when every worker is warm and the source answers.", bool(status))
    for field, (name, meaning) in GAUGES.items():
        if status.get(field) is not None:
            yield _gauge(name, meaning, status[field])
    if "last_error" in status:
        failed = status["last_error"] is not None
        yield _gauge("rebuild_failed", "1 if the last rebuild failed.", failed)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"alsoliked_{name}", meaning, value)
