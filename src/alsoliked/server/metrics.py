"""Prometheus metrics, summed over the workers."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from alsoliked.server.sending import headers

HEADERS = headers("text/plain; version=0.0.4; charset=utf-8")
SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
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

    def observe(self, method: str, path: str, status: int, seconds: float) -> None:
        # Looking up labels costs more than the observation.
        if (series := self._series.get(key := (method, path, status))) is None:
            series = self._series[key] = self._latency.labels(*key)
        series.observe(seconds)

    def page(self, status: Mapping[str, Any] | None) -> bytes:
        """`status` is of the source, which all workers share. It is None while not ready."""
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counts = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(counts) + generate_latest(_Gauges(status or {}))


@dataclass
class _Gauges(Collector):
    status: Mapping[str, Any]

    def collect(self) -> Iterator[Metric]:
        status = self.status
        yield _gauge("ready", "1 when every worker is warm and the source answers.", bool(status))
        for field, (name, meaning) in GAUGES.items():
            if status.get(field) is not None:
                yield _gauge(name, meaning, status[field])
        if "last_error" in status:
            failed = status["last_error"] is not None
            yield _gauge("rebuild_failed", "1 if the last rebuild failed.", failed)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"alsoliked_{name}", meaning, value)
