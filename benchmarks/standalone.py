"""A real standalone Spark cluster on loopback: a master and its workers, each a process."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
from pyspark.sql import SparkSession

HOST = "127.0.0.1"
# The master and the workers only pass messages, so they start fastest with a small, plain JVM.
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Standalone:
    """Use with `with`. Each worker offers one core. Logs and shuffles go under `folder`."""

    def __init__(self, folder, workers=2):
        self._folder, self._worker_count = Path(folder), workers
        self._port = free_port()
        self.url = f"spark://{HOST}:{self._port}"
        self._master, self.workers, self._session = None, [], None
        self.environment = {
            "SPARK_HOME": str(Path(pyspark.__file__).parent),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "SPARK_LOCAL_DIRS": str(self._folder / "local"),
            "SPARK_DAEMON_JAVA_OPTS": f"{SMALL_JVM} -Dspark.master.rest.enabled=false",
            "SPARK_LAUNCHER_OPTS": SMALL_JVM,
            "PYSPARK_PYTHON": sys.executable,
        }

    def __enter__(self):
        self._before = {name: os.environ.get(name) for name in self.environment}
        os.environ.update(self.environment)
        try:
            self._master = self._start("master", "master.Master", "--port", self._port)
            self._wait_for_master()
            for _ in range(self._worker_count):
                self.add_worker()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._session is not None:
            gateway = self._session.sparkContext._gateway
            self._session.stop()
            gateway.shutdown()
            kill(gateway.proc)
            pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None
        for process in filter(None, [*self.workers, self._master]):
            kill(process)
        for name, value in self._before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})

    def add_worker(self):
        name = f"worker-{len(self.workers)}"
        options = "--cores", 1, "--memory", "16g", "--work-dir", self._folder / name
        self.workers.append(self._start(name, "worker.Worker", *options, self.url))

    def session(self, settings=()):
        """A driver in this process, once every worker has given it an executor."""
        builder = SparkSession.builder.master(self.url).appName("alsoliked")
        for name, value in {
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.log.level": "ERROR",
            "spark.cores.max": self._worker_count,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.sql.warehouse.dir": str(self._folder / "warehouse"),
            **dict(settings),
        }.items():
            builder = builder.config(name, value)
        self._session = builder.getOrCreate()
        return self._session

    def cancel_jobs(self):
        self._session.sparkContext.cancelAllJobs()

    def _start(self, name, role, *arguments):
        script = Path(self.environment["SPARK_HOME"], "bin", "spark-class")
        line = [script, f"org.apache.spark.deploy.{role}", "--host", HOST]
        line += ["--webui-port", free_port(), *arguments]
        with (self._folder / f"{name}.log").open("w") as log:
            return subprocess.Popen(list(map(str, line)), stdout=log, stderr=log, cwd=self._folder)

    def _wait_for_master(self):
        deadline = time.monotonic() + 120
        while self._master.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, self._port)):
                return
            time.sleep(0.1)
        raise RuntimeError(f"No master:\n{(self._folder / 'master.log').read_text()}")


def kill(process):
    """End a process that was started here, and all that it started, with no warning."""
    if process.poll() is None:
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()
