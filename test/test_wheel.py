"""PhysEval as pip installs it. Its libraries are borrowed from this environment, so nothing is downloaded."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from contextlib import suppress
from importlib.metadata import Distribution, distribution
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from checkouts import CHECKOUT, copy_checkout, run

PACKAGES = ("physeval_model", "physeval_ros")
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "core.compression=0"]


def installed_for(requirements):
    """The distributions that these bring, however indirectly, as this environment has them."""
    found, waiting = {}, [(text, "") for text in requirements]
    while waiting:
        text, extra = waiting.pop()
        needed = Requirement(text)
        if not needed.marker or needed.marker.evaluate({"extra": extra}):
            for option in ("", *needed.extras):
                if (needed.name, option) not in found:
                    found[needed.name, option] = installed = distribution(needed.name)
                    waiting += [(further, option) for further in installed.requires or ()]
    return found.values()


def top_paths(installed):
    if (record := installed.read_text("RECORD")) is None:
        pytest.skip(f"{installed.name} is the system's, which does not list its files.")
    names = {line.partition(",")[0].partition("/")[0] for line in record.splitlines()} - {"..", "__pycache__"}
    return {Path(installed.locate_file(name)) for name in names}


def lend_kernels(site):
    """Spares Numba the compiling that other tests have done. A kernel's file is named by a hash of its source."""
    for cached in CHECKOUT.glob("physeval_model/**/__pycache__/*.nb?"):
        copy = site / cached.relative_to(CHECKOUT)
        with suppress(FileNotFoundError):  # a kernel or a package may have gone since
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)


def test_a_wheel_from_a_git_url_runs_a_bundled_study_with_only_its_dependencies(tmp_path):
    names = copy_checkout(source := tmp_path / "source")
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run(*GIT, *arguments, cwd=source, env={"PATH": os.environ["PATH"]})
    pip, offline = [sys.executable, "-m", "pip"], ["--no-index", "--no-deps", "--no-cache-dir"]
    run(*pip, "wheel", *offline, "--no-build-isolation", f"git+{source.as_uri()}", cwd=tmp_path)
    shutil.rmtree(source)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name.removeprefix("physeval_model/share/") for name in archive.namelist() if "dist-info" not in name}
    assert packed == {name for name in names if name.split("/")[0] in (*PACKAGES, "config", "urdf")}

    venv.create(home := tmp_path / "venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    run(*pip, "--python", home / "bin/python", "install", *offline, "--no-compile", wheel)
    [metadata] = site.glob("physeval-*.dist-info")
    for path in set().union(*map(top_paths, installed_for(Distribution.at(metadata).requires))):
        (site / path.name).symlink_to(path)
    lend_kernels(site)
    shell = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}}

    summary = json.loads(run(home / "bin/physeval", "evaluate", "smoke", "--out=out", "--workers=1", "--json", **shell))
    assert (summary["episodes"], summary["errors"]) == (2, 0)
    assert "learned-late" in (tmp_path / "out/report.html").read_text()
    refused = subprocess.run([home / "bin/physeval", "sim"], capture_output=True, text=True, **shell)
    assert refused.returncode == 1 and refused.stderr.startswith("Error: This command needs ROS 2")


def test_every_import_is_of_a_declared_package():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = [text for name, texts in project["optional-dependencies"].items() if name != "dev" for text in texts]
    declared = [distribution(Requirement(text).name) for text in (*project["dependencies"], *extras)]
    known = {path.name.partition(".")[0] for installed in declared for path in top_paths(installed)}
    known |= {entry.text for entry in ElementTree.parse(CHECKOUT / "package.xml").iter() if "depend" in entry.tag}
    # The last three come with jinja2, pydantic and openpi-client, whose interfaces they are part of.
    known |= {*sys.stdlib_module_names, *PACKAGES, "physeval_msgs", "markupsafe", "pydantic_core", "websockets"}
    imported = {
        (name, path.name)
        for package in PACKAGES
        for path in (CHECKOUT / package).rglob("*.py")
        for name in re.findall(
            r"^ *(?:import (?=[\w.]+(?: as \w+)?$)|from (?=[\w.]+ import ))(\w+)", path.read_text(), re.M
        )
    }
    assert ("torch", "dit.py") in imported
    assert not {(name, file) for name, file in imported if name not in known}
