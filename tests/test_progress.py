import re
import threading
import time

import pytest

from zoo.report.progress import progress_bar


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    monkeypatch.delenv("ZOO_PROGRESS")
    monkeypatch.delenv("FORCE_COLOR", raising=False)


def wait_for(capsys, pattern):
    for _ in range(5000):
        out, err = capsys.readouterr()
        assert not out
        if re.search(pattern, err, re.MULTILINE):
            return
        time.sleep(0.002)
    pytest.fail(f"No line was like {pattern}")


def test_a_log_gets_lines_while_the_work_itself_says_nothing(capsys, monkeypatch):
    monkeypatch.setattr("zoo.report.progress.LOG_INTERVAL", 0.01)
    threads = set(threading.enumerate())
    with progress_bar("Run 2: ", "Reading") as progress:
        wait_for(capsys, r"^0:00:\d\d Run 2: Reading$")
        progress("Baselines", 0.8)
        wait_for(capsys, r"^0:00:\d\d Run 2: Baselines 80%$")
    assert set(threading.enumerate()) <= threads


def test_the_first_line_may_come_sooner(capsys, monkeypatch):
    monkeypatch.setattr("zoo.report.progress.LOG_INTERVAL", 1000)
    with progress_bar(first_wait=0.01):
        wait_for(capsys, "Starting")


def test_work_that_ends_within_the_interval_writes_nothing(capsys, monkeypatch):
    monkeypatch.setattr("zoo.report.progress.LOG_INTERVAL", 1000)
    with progress_bar() as progress:
        progress("Training", 0.5)
    assert capsys.readouterr() == ("", "")


def test_progress_can_be_turned_off(capsys, monkeypatch):
    monkeypatch.setenv("ZOO_PROGRESS", "0")
    monkeypatch.setattr("zoo.report.progress.LOG_INTERVAL", 0.001)
    with progress_bar():
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")
