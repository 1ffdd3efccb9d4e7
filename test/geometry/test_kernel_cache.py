"""Each `run` imports a small package anew, as a new process would after a `git pull`."""

import importlib
import sys

import pytest

from physeval_model.geometry.kernel_digest import digest

FILES = {
    "constants": "GAIN = 2\n",
    "inner": "from physeval_model.geometry.threads import inlined\nfrom . import constants\n"
    "@inlined\ndef scaled(x):\n    return constants.GAIN * x\n"
    "@inlined\ndef unused(x):\n    return x - 7\n",
    "outer": "from physeval_model.geometry.threads import bare_kernel\nfrom .inner import scaled\n"
    "@bare_kernel\ndef answer(x):\n    return scaled(x) + 1\n",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "pulled"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.core.config.CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


def imported():
    for name in [name for name in sys.modules if name.partition(".")[0] == "pulled"]:
        del sys.modules[name]
    return importlib.import_module("pulled.outer").answer


def run():
    """The answer for 10, and whether it came from the cache."""
    kernel = imported()
    return kernel(10), bool(kernel.stats.cache_hits)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_kernel_is_compiled_again_when_and_only_when_what_it_uses_changes(package):
    assert [run(), run()] == [(21, False), (21, True)]
    edit(package / "inner.py", "x - 7", "x - 8")
    edit(package / "outer.py", "@bare", "# A comment moves it down.\n@bare")
    assert run() == (21, True)
    edit(package / "inner.py", "GAIN * x", "GAIN + x")
    assert run() == (13, False)
    edit(package / "constants.py", "2", "3")
    assert run() == (14, False)
    (index,) = package.glob("__pycache__/*.nbi")
    index.write_bytes(index.read_bytes()[:9])
    assert [run(), run()] == [(14, False), (14, True)]


def test_options_count_and_so_does_the_whole_file_of_an_extension(package):
    digests = [digest(imported())]
    edit(package / "outer.py", "bare_kernel", "kernel")
    digests.append(digest(imported()))
    edit(package / "inner.py", "physeval_model.geometry.threads import", "numba.extending import intrinsic as")
    digests.append(digest(imported()))
    edit(package / "inner.py", "x - 7", "x - 8")
    assert len({*digests, digest(imported())}) == 4


def test_an_install_that_cannot_be_written_uses_the_users_folder_or_none(package, tmp_path, monkeypatch, caplog):
    # A file in a folder's place stops root too, which permissions do not.
    (package / "__pycache__").touch()
    assert [run(), run()] == [(21, False), (21, True)]
    assert len(list(tmp_path.glob("cache/physeval/kernels/*.nbc"))) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(package / "__pycache__"))
    assert run() == (21, False)
    assert "Set NUMBA_CACHE_DIR" in caplog.text
