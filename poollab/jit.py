"""The one wrapper that compiles kernels.

A cached kernel keeps the old code of a helper from another file, so a kernel calls only kernels
of its own file. Plain loops compile several times faster than array expressions.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, free the GIL, and cache on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz", "arcp"}}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package nor the home folder is writable
        return cast(Function, numba.njit(**options)(function))


class _ExplainTheWait(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("poollab").info(
                "Compiling the calculations for this computer. Later runs start faster."
            )

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _ExplainTheWait())
