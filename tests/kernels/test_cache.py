import os
import subprocess
import sys
import tempfile

import numba
import pytest

from alsoliked.kernels import cache, numba_internals
from alsoliked.kernels.jit import callback, kernel, lean_kernel


def double(number):
    return 2 * number


def nothing(number):
    pass


def compiles():
    """Whether a kernel, made anew as in another process, had to be compiled to give its answer."""
    compiled = kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_misses)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "first"))
    monkeypatch.setattr(cache, "_user_cache", lambda: tmp_path / "user")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    numba_internals._once.cache_clear()


def test_a_kernel_and_a_callback_are_compiled_once():
    assert [compiles(), compiles()] == [True, False]
    signature = numba.void(numba.int64)
    assert [callback(nothing, signature, cached=True).cache_hits for _ in range(2)] == [0, 1]


def test_each_type_of_argument_has_its_own_code():
    assert (kernel(double)(1), kernel(double)(1.25)) == (2, 2.5)


def test_a_damaged_file_is_replaced(tmp_path):
    compiles()
    (file,) = (tmp_path / "first").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize(
    "line", [".steps import add", " import lanes, steps", " import (\n steps)"]
)
def test_a_change_in_an_imported_kernel_file_is_seen(line, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "KERNELS", tmp_path)
    (tmp_path / "outer.py").write_text("from alsoliked.kernels.inner import step\n")
    (tmp_path / "inner.py").write_text(f"from alsoliked.kernels{line}\n")
    digests = set()
    for source in ("add = 1", "add = 2"):
        (tmp_path / "steps.py").write_text(source)
        cache.source_digest.cache_clear()
        digests.add(cache.source_digest(tmp_path / "outer.py"))
    assert len(digests) == 2


def test_changed_source_is_compiled_again(monkeypatch):
    compiles()
    monkeypatch.setattr(cache, "source_digest", lambda path: "changed")
    assert compiles()


def test_the_next_folder_is_used_if_one_cannot_be_written_to(tmp_path):
    (tmp_path / "first").touch()
    (tmp_path / "user").touch()
    assert [compiles(), compiles()] == [True, False]
    assert len(list(tmp_path.glob("temporary/*/*.nbc"))) == 1


def test_with_no_folder_to_write_to_a_kernel_still_runs(tmp_path, caplog):
    (tmp_path / "temporary").rmdir()
    for name in ("first", "user", "temporary"):
        (tmp_path / name).touch()
    assert [compiles(), compiles()] == [True, True]
    assert "cannot be cached" not in caplog.text


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="Windows has a temporary folder per user")
def test_someone_else_s_temporary_folder_is_never_read(tmp_path, monkeypatch):
    stranger = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: stranger)
    planted = tmp_path / "temporary" / f"alsoliked-kernels-{stranger}"
    planted.mkdir()
    (planted / "kernel.nbc").write_bytes(b"code")
    assert cache.read("kernel.nbc") is None


@pytest.mark.parametrize(
    "name", ["numba.core.compiler.CompileResult._reduce", "numba.core.ccallback.CFunc"]
)
def test_kernels_run_under_a_numba_that_lacks_a_private_name(name, monkeypatch, caplog):
    monkeypatch.delattr(name)
    monkeypatch.setattr(numba, "cfunc", lambda *_, **__: lambda function: function)
    assert lean_kernel(double)(4) == 8
    assert callback(nothing, numba.void(numba.int64), cached=True)
    assert caplog.text.count("cannot be cached under Numba") == 1


def test_only_options_that_numba_knows_are_passed():
    assert numba_internals.known_options(_nrt=False, withdrawn=True) == {"_nrt": False}


def test_a_new_process_loads_a_kernel_and_a_callback_without_the_compiler():
    script = f"""
import sys, numba
from alsoliked.kernels.jit import callback, kernel
from {__name__} import double, nothing
assert kernel(double)(21) == 42 and callback(nothing, numba.void(numba.int64), cached=True)
assert "numba.np.arraymath" not in sys.modules
"""
    compiles()
    callback(nothing, numba.void(numba.int64), cached=True)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
