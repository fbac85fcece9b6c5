"""Making the `zoo` command's own process quick to start and to end. The library changes none of this."""

import atexit
import gc
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from zoo._utils.memory import keep_freed_memory

YOUNG_OBJECTS = 20_000  # between two searches for cycles
MANY_MODULES = 5
MOST_OPEN_FILES = 1024

# An idle thread spins for milliseconds by default, and takes the core from the very thread that it waits for.
BRIEF_SPINNING = {"GOMP_SPINCOUNT": "1000", "OPENBLAS_THREAD_TIMEOUT": "18"}


@contextmanager
def own_process() -> Iterator[None]:
    """Run the block as all that the process does. It ends by `SystemExit`, or by the block's own error."""
    _spare_imports_from_collection()
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
    keep_freed_memory()
    status, inherited = None, _open_for_writing()

    @atexit.register  # before any library's handler, so that it runs after them all
    def skip_teardown() -> None:
        """Taking a million objects apart one by one would cost a second."""
        gc.unfreeze()
        # Python itself must close a file that a user's callback has left open, and report any other end.
        if isinstance(status, int) and _open_for_writing() <= inherited:
            with suppress(OSError):  # it also reports output that could not be written
                sys.stderr.flush()
                sys.stdout.flush()
                os._exit(status)

    try:
        yield
        sys.exit(0)
    except SystemExit as end:
        status = end.code
        raise


def _spare_imports_from_collection() -> None:
    """Keep the garbage collector from searching what imports make, since all of that lives to the end."""
    n_modules = len(sys.modules)

    def freeze_after_imports(*_: object) -> None:
        nonlocal n_modules
        if len(sys.modules) >= n_modules + MANY_MODULES:
            gc.freeze()
        n_modules = len(sys.modules)

    gc.set_threshold(YOUNG_OBJECTS)
    gc.callbacks.append(freeze_after_imports)


def _open_for_writing() -> set[tuple[int, int]]:
    """Return the descriptor and the inode of each file or pipe that is open for writing."""
    files = set()
    for descriptor in range(MOST_OPEN_FILES):
        with suppress(OSError):  # it is closed, or open for reading alone
            file = os.fstat(descriptor)
            if stat.S_ISREG(file.st_mode) or stat.S_ISFIFO(file.st_mode):
                os.write(descriptor, b"")
                files.add((descriptor, file.st_ino))
    return files
