import subprocess
import sys

import pytest

PROGRAM = """
import atexit, gc, sys, weakref
from recipes.process import YOUNG_OBJECTS, own_process

class Cycle:
    def __init__(self):
        self.itself = self

with own_process():
    atexit.register(print, "handler", end="")
    left_open = open("log.txt", "w")
    left_open.write("the last line")
    import asyncio
    gc.collect()
    garbage = weakref.ref(Cycle())
    kept = [Cycle() for _ in range(2 * YOUNG_OBJECTS)]
    print(gc.get_freeze_count() > 0, garbage())
    exec(sys.argv[1])
"""


@pytest.mark.parametrize(
    ("end", "status"), [("", 0), ("sys.exit(3)", 3), ("sys.exit('no')", 1), ("1 / 0", 1)]
)
def test_a_quick_end_loses_no_status_handler_or_output_and_garbage_is_still_collected(tmp_path, end, status):
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, end], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (status, "True None\nhandler"), result.stderr
    assert (tmp_path / "log.txt").read_text() == "the last line"


def test_output_that_cannot_be_written_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    end = "import os; os.close(1)"
    result = subprocess.run([sys.executable, "-c", PROGRAM, end], cwd=tmp_path, capture_output=True)
    assert result.returncode == 120
