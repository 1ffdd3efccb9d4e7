"""Serves `pip install .`; colcon builds with CMakeLists.txt. The metadata is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithBundledFiles(build_py):
    """ROS wants `urdf/` and `config/` at the root, and a wheel can only carry them inside a package."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for folder in ("urdf", "config"):
                self.copy_tree(folder, str(Path(self.build_lib, "physeval_model", "share", folder)))


setup(cmdclass={"build_py": BuildWithBundledFiles})
