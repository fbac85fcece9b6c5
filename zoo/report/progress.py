"""One progress bar for a whole run, on a terminal or in a notebook."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

NOTEBOOK_INTERVAL = 0.2  # seconds between updates, each of which is a message to the browser


@contextmanager
def progress_bar(prefix: str = "") -> Iterator[Callable[[str, float], None]]:
    """Yield a function of what is being done and the share that is done. Redirected output gets no bar."""
    console = Console(markup=False, highlight=False, emoji=False, stderr=True)
    with _in_notebook() if console.is_jupyter else _on_terminal(console) as show:
        show(f"{prefix}Starting", 0)
        yield lambda activity, done: show(prefix + activity, done)


@contextmanager
def _on_terminal(console: Console) -> Iterator[Callable[[str, float], None]]:
    columns = TextColumn("{task.description:12}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda activity, done: bar.update(task, description=activity, completed=done)


@contextmanager
def _in_notebook() -> Iterator[Callable[[str, float], None]]:
    """Plain HTML works in every notebook, whereas rich's own bar needs ipywidgets."""
    from IPython.display import HTML, display

    handle, shown_at = display(HTML(""), display_id=True), -NOTEBOOK_INTERVAL

    def show(activity: str, done: float) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= NOTEBOOK_INTERVAL:
            handle.update(
                HTML(f'<progress value="{done:.3f}"></progress> {html.escape(activity)} {done:.0%}')
            )
            shown_at = time.monotonic()

    try:
        yield show
    finally:
        handle.update(HTML(""))
