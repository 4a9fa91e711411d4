"""Keeps JAX's collectives on loopback. They would listen on the address of the machine's name.

JAX has no setting for that address, so its function gets another default once it is loaded.
"""

import functools
import os
import sys

_MAKE = "make_gloo_tcp_collectives"


class _WatchForJax:
    """Asked before every import, and finds nothing."""

    is_done = False

    def find_spec(self, *_: object) -> None:
        jaxlib = sys.modules.get("jaxlib._jax") or sys.modules.get("jaxlib.xla_extension")
        if not self.is_done and (make := getattr(jaxlib, _MAKE, None)):
            self.is_done = True
            setattr(jaxlib, _MAKE, functools.partial(make, hostname="127.0.0.1"))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _WatchForJax())
    # The wrapper's own comes next on the path.
    sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]  # noqa: PTH120
    _ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = _ours
