"""Install the wheel into clean environments, and run each part's main job there.

    python .ci/check_installs.py [--python PYTHON] [base | EXTRA | lowest]...

The extras are those of pyproject.toml, and each one's job is the script of its name in `jobs/`.
`lowest` has them all, with every dependency at exactly its stated bound.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uv

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOR_DEVELOPERS = {"test", "lint", "peers"}
EXTRAS = [name for name in PROJECT["optional-dependencies"] if name not in FOR_DEVELOPERS]
UV = [uv.find_uv_bin(), "--quiet"]


def lowest_versions():
    extras = PROJECT["optional-dependencies"]
    stated = [*PROJECT["dependencies"], *(each for name in EXTRAS for each in extras[name])]
    stated = [each for each in stated if not each.startswith("alsoliked[")]
    if unbounded := [each for each in stated if ">=" not in each]:
        sys.exit(f"pyproject.toml gives no lowest version for {', '.join(unbounded)}.")
    return [each.replace(">=", "==") for each in stated]


def pips_index():
    """uv reads none of pip's settings."""
    line = [sys.executable, "-m", "pip", "config", "list"]
    settings = subprocess.run(line, capture_output=True, text=True).stdout
    found = re.findall(r"^(?::env:|global|install)\.index-url='(.+)'", settings, re.MULTILINE)
    return {"UV_DEFAULT_INDEX": found[0]} if found else {}


def check(name, wheel, python, environment):
    """Whether the jobs passed. Their output is shown only if not."""
    started, folder = time.monotonic(), wheel.parent / name
    extras = {"base": [], "lowest": EXTRAS}.get(name, [name])
    versions = lowest_versions() if name == "lowest" else ["-c", ROOT / "constraints.txt"]
    # Nothing may be found in the environment that runs this script.
    others = [each for each in os.get_exec_path() if Path(each) != Path(sys.executable).parent]
    path = os.pathsep.join([str(folder / "bin"), *others])
    environment = environment | {"PATH": path, "VIRTUAL_ENV": str(folder)}
    wanted = f"{wheel}[{','.join(extras)}]" if extras else wheel
    steps = [
        (wheel.parent, [*UV, "venv", "--python", python, folder]),
        (
            wheel.parent,
            [*UV, "pip", "install", "--python", folder / "bin" / "python", wanted, *versions],
        ),
    ]
    for job in ["base", *EXTRAS] if name == "lowest" else [name]:
        script = ROOT / ".ci" / "jobs" / f"{job}.sh"
        steps.append((folder / "jobs" / job, ["bash", "-euxo", "pipefail", script]))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    for place, line in steps:
        place.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(line, cwd=place, env=environment, timeout=900, **output)
        if done.returncode:
            print(f"{done.stdout}\n{name}: FAILED at {line[-1]}", flush=True)
            return False
    print(f"{name}: passed in {time.monotonic() - started:.0f} s", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["lowest", "base", *EXTRAS])
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    from tests.servers import running_postgres, running_redis

    with (
        tempfile.TemporaryDirectory() as scratch,
        running_postgres(fsync="off") as postgres,
        running_redis() as redis_url,
        ThreadPoolExecutor(2) as pool,
    ):
        environment = pips_index() | dict(os.environ)
        environment.pop("PYTHONPATH", None)
        # The kernels that the tests compiled serve every install with the same Numba.
        environment.setdefault("NUMBA_CACHE_DIR", str(ROOT / "src/alsoliked/kernels/__pycache__"))
        environment |= {"ROOT": str(ROOT), "EXAMPLES": str(ROOT / "tests" / "examples")}
        subprocess.run([*UV, "build", "--wheel", "-o", scratch, ROOT], env=environment, check=True)
        (wheel,) = Path(scratch).glob("*.whl")
        checks = []
        for name in arguments.names:
            own = {"POSTGRES_URL": postgres.new_database(), "REDIS_URL": redis_url}
            checks.append(pool.submit(check, name, wheel, arguments.python, environment | own))
        passed = [each.result() for each in checks]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
