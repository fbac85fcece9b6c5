"""Terminal output. Nothing printed here is parsed as markup, so users' text stays text."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from zoo._utils.processes import is_rank_zero
from zoo.errors import ZooError

out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def show(text: str = "", style: str = "") -> None:
    """Print a line, in one of Rich's styles if given."""
    out.print(Text(text, style), soft_wrap=True)  # unwrapped, so that paths can be copied


@contextmanager
def plain_errors() -> Iterator[None]:
    """End on a user's mistake with one line and no traceback."""
    try:
        yield
    except (ZooError, OSError) as error:
        message = str(error).strip()
        if isinstance(error, OSError) and error.filename:
            message = f"{error.strerror}: {error.filename}"
        if not is_rank_zero():  # the first most likely has the same to say, and then this process is ended
            time.sleep(10)
        err.print(Text.assemble(("Error: ", "bold red"), message, _notes(error)), soft_wrap=True)
        raise SystemExit(1) from error
    except KeyboardInterrupt as error:
        if is_rank_zero():
            err.print(f"Interrupted.{_notes(error)}", soft_wrap=True)
        raise SystemExit(130) from None


def _notes(error: BaseException) -> str:
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", []))


def show_warnings(messages: Iterable[str]) -> None:
    """Print each message as a warning, to standard error."""
    for message in messages:
        err.print(Text.assemble(("Warning: ", "bold yellow"), message), soft_wrap=True)


def show_table(rows: Iterable[Sequence[str | Text]], header: Sequence[str] = ()) -> None:
    """Print rows in aligned columns. If there is a header, only the first column wraps."""
    table = Table(box=None, show_header=bool(header), padding=(0, 1))
    rows = list(rows)
    for i, name in enumerate(header or [""] * len(rows[0])):
        table.add_column(Text(name), overflow="fold", no_wrap=bool(header and i))
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    out.print(table)
