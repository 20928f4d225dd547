"""Keeps Python's garbage collector from holding up the screen: it stops every thread while it walks a large log."""

import gc

_YOUNG_OBJECTS = 2_000  # every tenth collection walks ten times as many, which takes about 15 ms
_RARELY = (10, 1_000)  # collections of one generation for each of the next


def collect_in_small_steps() -> None:
    gc.freeze()  # or the first step would walk all that has been imported
    gc.set_threshold(_YOUNG_OBJECTS, *_RARELY)


def exempt_what_was_read() -> None:
    """Hides what has been read from the collector: it stays in use for as long as the log is open."""
    gc.freeze()


def collect_earlier_run() -> None:
    """Frees a log that was replaced. Its requests and memos refer to each other, so it takes a full collection."""
    gc.unfreeze()
    gc.collect()
