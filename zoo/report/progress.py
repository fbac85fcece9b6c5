"""Progress on standard error: a bar on a terminal or in a notebook, and a line now and then in a log."""

import html
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from zoo._utils.processes import is_rank_zero

NOTEBOOK_INTERVAL = 0.2  # seconds between updates, each of which is a message to the browser
LOG_INTERVAL = 4.0  # seconds between lines, so that quick work writes none
READING = "Reading and checking the data"

Show = Callable[[str, float | None], None]  # takes what is being done, and the share that is done, if known


@contextmanager
def progress_bar(
    prefix: str = "", activity: str = "Starting", first_wait: float | None = None
) -> Iterator[Show]:
    """Show the `activity`, and yield a function that says what follows it. ZOO_PROGRESS=0 shows nothing.

    Print results after it has ended: on a terminal, whatever is printed meanwhile goes to standard error.
    In a log, the first line comes after `first_wait` seconds, or else after the usual interval.
    """
    console = Console(markup=False, highlight=False, emoji=False, stderr=True)
    place = _on_terminal(console) if console.is_terminal else _in_log(console, first_wait or LOG_INTERVAL)
    place = _in_notebook() if console.is_jupyter else place
    is_shown = os.environ.get("ZOO_PROGRESS") != "0" and is_rank_zero()
    with place if is_shown else nullcontext(lambda activity, done: None) as show:
        show(prefix + activity, None)
        yield lambda activity, done: show(prefix + activity, done)


@contextmanager
def _on_terminal(console: Console) -> Iterator[Show]:
    columns = TextColumn("{task.description:12}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)  # it pulses until a share is known
        yield lambda activity, done: bar.update(
            task, description=activity, completed=done, total=None if done is None else 1
        )


@contextmanager
def _in_log(console: Console, first_wait: float) -> Iterator[Show]:
    """A thread writes the lines, so that they also come during one long call to a library."""
    start, has_ended, latest = time.monotonic(), threading.Event(), ""

    def show(activity: str, done: float | None) -> None:
        nonlocal latest
        latest = activity + _percentage(done)

    def write_lines() -> None:
        wait = first_wait
        while not has_ended.wait(wait):
            wait = LOG_INTERVAL
            console.print(f"{timedelta(seconds=round(time.monotonic() - start))} {latest}", soft_wrap=True)

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        yield show
    finally:
        has_ended.set()
        writer.join()


@contextmanager
def _in_notebook() -> Iterator[Show]:
    """Plain HTML works in every notebook, whereas rich's own bar needs ipywidgets."""
    from IPython.display import HTML, display

    handle, shown_at = display(HTML(""), display_id=True), -NOTEBOOK_INTERVAL

    def show(activity: str, done: float | None) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= NOTEBOOK_INTERVAL:
            bar = f'<progress value="{done or 0:.3f}"></progress>'
            handle.update(HTML(f"{bar} {html.escape(activity)}{_percentage(done)}"))
            shown_at = time.monotonic()

    try:
        yield show
    finally:
        handle.update(HTML(""))


def _percentage(done: float | None) -> str:
    return "" if done is None else f" {done:.0%}"
