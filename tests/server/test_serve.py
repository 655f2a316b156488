"""The command, as real processes."""

import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import alsoliked
from tests.server.clients import bearer, ids, wait_until
from tests.server.running import command, environment, serving

KEY = "a-key-that-is-never-logged"


def error_of(*arguments):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, env=environment(), timeout=60
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) == 0


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory, book_files):
    path = tmp_path_factory.mktemp("served") / "shop.db"
    with alsoliked.connect(path) as store:
        store.import_events(book_files[0], catalog=book_files[1])
    options = ["--workers", 2, "--guest-rate", 25, "--access-log"]
    with serving(path, *options, ALSOLIKED_API_KEY=KEY, ALSOLIKED_TOKEN_SECRET="s" * 32) as running:
        yield running


def test_it_will_not_listen_beyond_loopback_without_a_key(tmp_path):
    # The source is missing, so that nothing could listen even if this check were lost.
    assert "ALSOLIKED_API_KEY" in error_of(tmp_path / "none.csv", "--host", "0.0.0.0", "--port", 0)


def test_a_mistyped_store_is_not_created(tmp_path):
    message = error_of(tmp_path / "shpo.db", "--port", 0)
    assert "no store" in message and "--create" in message
    assert not list(tmp_path.iterdir())


def test_it_will_not_share_a_port_with_another_service(two_workers, examples):
    port = httpx.URL(two_workers.url).port
    assert "already in use" in error_of(examples / "shop.csv", "--port", port)


def test_metrics_add_up_across_workers(two_workers):
    def samples():
        text = httpx.get(f"{two_workers.url}/metrics", headers=bearer(KEY)).text
        return [each for family in text_string_to_metric_families(text) for each in family.samples]

    # Each request has a connection of its own, which the system gives to either worker.
    with httpx.Client(base_url=two_workers.url, headers={"connection": "close"}) as client:
        for _ in range(30):
            assert client.get("/health/ready").status_code == 200
            client.get("/v1/popular", headers=bearer(KEY))
            client.get("/v1/popular", headers=bearer(KEY + "x"))
    for _ in range(4):
        found = samples()
        counts = {
            each.labels["status"]: each.value
            for each in found
            if each.name == "alsoliked_request_seconds_count"
            and each.labels["path"] == "/v1/popular"
        }
        assert counts == {"200": 30, "401": 30}
        (age,) = [each.value for each in found if each.name == "alsoliked_table_age_seconds"]
        assert 0 < age < 600
    assert KEY not in two_workers.log and " GET /v1/popular 401 " in two_workers.log


def test_the_workers_share_one_limit(two_workers):
    with httpx.Client(base_url=two_workers.url, headers={"connection": "close"}) as client:
        statuses = [client.post("/v1/guests").status_code for _ in range(40)]
    assert statuses == [200] * 25 + [429] * 15


def test_seeded_requests_from_the_description_find_no_fault(two_workers, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    line = [sys.executable, "-m", "schemathesis.cli", "run", f"{two_workers.url}/openapi.json"]
    line += ["--url", two_workers.url, "--header", f"Authorization: Bearer {KEY}"]
    line += ["--checks", checks, "--seed", "6", "--phases", "fuzzing", "--max-examples", "15"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
    assert "Traceback" not in two_workers.log


def test_sigterm_finishes_a_write_that_is_in_flight(tmp_path):
    path = tmp_path / "new.db"
    with (
        serving(path, "--create") as running,
        closing(sqlite3.connect(path)) as other,
        httpx.Client(base_url=running.url, timeout=60) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        other.execute("BEGIN IMMEDIATE")
        write = pool.submit(client.post, "/v1/events", json=[{"user": "ada", "item": "Dune"}])
        time.sleep(0.5)
        running.process.terminate()
        wait_until(lambda: not is_listening(running.url), 20)
        assert not write.done()
        other.rollback()
        assert write.result().json() == {"recorded": 1, "retries": 0}
        assert running.process.wait(20) == 0
    with alsoliked.connect(path) as store:
        assert [event.item for event in store.events_of("ada")] == ["Dune"]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="this system has no SIGHUP")
def test_sighup_reloads_a_model_and_drops_no_request(tmp_path):
    def save(item):
        alsoliked.fit([("ada", "Doom"), ("bo", "Doom"), ("bo", item)], "item-knn").save(path)

    def keep_asking(headers):
        with httpx.Client(base_url=running.url, headers=headers) as client:
            while not finished.wait(0.002):
                answers.extend(ids(client.get("/v1/recommend?user=ada")))

    path, finished, answers = tmp_path / "shop.model", threading.Event(), []
    save("Myst")
    with serving(path) as running, ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(keep_asking, each) for each in ({}, {"connection": "close"})]
        try:
            wait_until(lambda: answers, 20)
            path.unlink()
            running.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "The old model stays in use" in running.log, 60)
            save("Quake")
            running.process.send_signal(signal.SIGHUP)
            wait_until(lambda: answers.count("Quake") > 20, 60)
        finally:
            finished.set()
        assert [client.exception() for client in clients] == [None, None]
    assert set(answers) == {"Myst", "Quake"}


def test_no_worker_outlives_a_killed_parent(examples, tmp_path):
    with serving(examples / "shop.csv", TMPDIR=str(tmp_path)) as running:
        assert ids(httpx.get(f"{running.url}/v1/recommend?user=ada&n=1")) == ["Cinder"]
        running.process.kill()
        wait_until(lambda: not is_listening(running.url), 20)
        wait_until(lambda: not list(tmp_path.glob("alsoliked-*")), 20)
