"""Keeping Python's garbage collector out of a short run's way."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_seldom() -> None:
    """The SDKs' imports make 350,000 objects that live to the end.

    Searching them for garbage, as they load and again at exit, takes a third of a run's time.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
