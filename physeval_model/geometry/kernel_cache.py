"""Compiled kernels on disk, each under a hash of all that it was compiled from.

Numba's own cache watches only a kernel's own file, and so misses a change in what the kernel takes from another.
"""

import logging
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from physeval_model.geometry.kernel_digest import digest

config: Any = numba.config
log = logging.getLogger(__name__)


class KernelCache(NullCache):
    """Reads from any of its folders, and writes to the first that allows it."""

    was_cold = False
    """Whether this process has had to compile a kernel."""

    def __init__(self, kernel: Dispatcher) -> None:
        self._kernel, function = kernel, kernel.py_func
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._beside_source = Path(function.__code__.co_filename).parent / "__pycache__"

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        stem = "-".join(self._stems(sig, target_context))
        for folder in self._folders():
            try:
                saved = IndexDataCacheFile(str(folder), stem, "").load("")
            except Exception:  # a file that is damaged or forbidden is as good as none
                continue
            if saved:
                # Numba's cache loads the whole compiler here, which takes a quarter of a second and is not needed.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *saved)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        KernelCache.was_cold = True
        if cres.library.has_dynamic_globals:  # it holds addresses in this process
            return
        variant, source = self._stems(sig, cres.target_context)
        for folder in self._folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                file = IndexDataCacheFile(str(folder), f"{variant}-{source}", "")
                file.flush()
                file.save("", cres._reduce())
                # The other folders may serve several versions of PhysEval at once.
                for old in folder.glob(f"{variant}-*.nb?") if folder == self._beside_source else ():
                    if source not in old.name:
                        old.unlink(missing_ok=True)
                return
        _warn_unsaved()

    def _stems(self, sig: Any, target_context: Any) -> tuple[str, str]:
        """What the kernel is compiled for, and what from."""
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__, config.BOUNDSCHECK, config.OPT
        return f"{self._name}-{digest(sig, target_context.codegen().magic_tuple(), tools)}", digest(self._kernel)

    def _folders(self) -> list[Path]:
        chosen = [Path(config.CACHE_DIR, "physeval")] if config.CACHE_DIR else []
        users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "physeval", "kernels")
        return [*chosen, self._beside_source, *([users] if users.is_absolute() else [])]


@cache
def _warn_unsaved() -> None:
    log.warning(
        "Compiled kernels cannot be saved, so every run compiles them. Set NUMBA_CACHE_DIR to a writable folder."
    )
