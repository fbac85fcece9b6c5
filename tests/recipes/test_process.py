import gzip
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
    import asyncio
    gc.collect()
    garbage = weakref.ref(Cycle())
    kept = [Cycle() for _ in range(2 * YOUNG_OBJECTS)]
    print(gc.get_freeze_count() > 0, garbage())
    exec(sys.argv[1])
"""


each_end = pytest.mark.parametrize(
    ("end", "status"), [("", 0), ("sys.exit(3)", 3), ("sys.exit('no')", 1), ("1 / 0", 1)]
)


@each_end
def test_a_quick_end_loses_no_status_handler_or_output_and_garbage_is_still_collected(tmp_path, end, status):
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, end], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (status, "True None\nhandler"), result.stderr


@each_end
@pytest.mark.parametrize("opener", [open, gzip.open], ids=["plain", "compressed"])
def test_a_file_that_was_left_open_is_written_to_its_end(tmp_path, opener, end, status):
    work = f"import {opener.__module__} as files; log = files.open('log', 'wt'); log.write('the last line')"
    result = subprocess.run([sys.executable, "-c", PROGRAM, f"{work}\n{end}"], cwd=tmp_path)
    assert result.returncode == status
    with opener(tmp_path / "log", "rt") as log:
        assert log.read() == "the last line"


def test_a_file_that_is_only_read_does_not_bring_the_teardown_back(tmp_path):
    end = "font = open(sys.executable, 'rb'); Cycle.__del__ = lambda _, write=sys.stdout.write: write('!')"
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, end], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout == "True None\nhandler"


def test_output_that_cannot_be_written_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    end = "import os; os.close(1)"
    result = subprocess.run([sys.executable, "-c", PROGRAM, end], cwd=tmp_path, capture_output=True)
    assert result.returncode == 120
