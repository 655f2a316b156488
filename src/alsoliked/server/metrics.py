"""Prometheus metrics, summed over the workers."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

MEDIA_TYPE = "text/plain; version=0.0.4"
SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
GAUGES = {
    "ready": "1 when every worker is warm and the source answers.",
    "table_age_seconds": "Seconds since the table in use was built.",
    "users": "People in the table.",
    "items": "Items in the table.",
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

    def page(self, readings: Mapping[str, float | None]) -> bytes:
        """`readings` are of the source, which all workers share, so need no summing."""
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counts = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(counts) + generate_latest(_Readings(readings))


@dataclass
class _Readings(Collector):
    values: Mapping[str, float | None]

    def collect(self) -> Iterator[Metric]:
        for name, value in self.values.items():
            if value is not None:
                yield GaugeMetricFamily(f"alsoliked_{name}", GAUGES[name], value)
