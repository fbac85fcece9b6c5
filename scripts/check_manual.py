"""Run the manual's worked examples, and list each shown line that is no longer printed.

    python scripts/check_manual.py [PAGE ...]

An example is a `console` block, or a `python` block with a `text` block of its output under it. A page may
leave out lines, and may cut one short with "...". A block that follows "in `FILE`:" is that file.
"""

import io
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recipes.cli import run
from recipes.console import plain_errors

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:[Ii]n `(\S+)`:\n\n)?```(\w+)\n(.*?)```\n(?:\n```text\n(.*?)```\n)?", re.DOTALL)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e-\d+)?)")
TOLERANCE = 0.1  # scores differ a little between processors


def stale_lines(page: Path) -> list[str]:
    """Run a page's examples in the current folder, and describe each output that differs from the page's."""
    copy_tables(Path())
    found = []
    for shown, printed in _examples(page.read_text("utf-8")):
        if "Error: " in printed and "Error: " not in shown:
            found.append(f"An example of {page.name} fails:\n{printed}")
        lines = iter(printed.splitlines())  # shared, so that the shown lines must come in order
        for line in shown.splitlines():
            if line.strip(". ") and not any(is_same(line, candidate) for candidate in lines):
                found.append(f"{page.name} shows\n{line}\nbut the example prints\n{printed}")
                break
    return found


def copy_tables(folder: Path) -> None:
    """Give a folder the shipped tables, at the path that they have in a clone."""
    shutil.copytree(ROOT / "zoo/data/bundled", folder / "zoo/data/bundled", dirs_exist_ok=True)


def is_same(shown: str, printed: str) -> bool:
    """Return whether two lines have the same words and nearly the same numbers."""
    is_cut = shown.endswith("...")
    ours, theirs = (NUMBER.split(re.sub(r"[\s*]+", " ", x).strip()) for x in (shown.rstrip("."), printed))
    if len(theirs) < len(ours) or (len(theirs) > len(ours) and not is_cut):
        return False
    ours, theirs = ([part.strip().replace("\\", "/") for part in parts] for parts in (ours, theirs))
    *words, last = zip(ours[::2], theirs[::2], strict=False)
    return (
        all(a == b for a, b in words)
        and (last[1].startswith(last[0]) if is_cut else last[1].rstrip(".") == last[0])
        and all(map(_is_near, ours[1::2], theirs[1::2]))
    )


def _is_near(shown: str, printed: str) -> bool:
    last_digit = 10 ** -len(shown.partition(".")[2]) if "." in shown else 0
    return abs(float(shown) - float(printed)) <= TOLERANCE * abs(float(shown)) + last_digit


def _examples(text: str) -> Iterator[tuple[str, str]]:
    """Run the blocks up to the last one that shows output. Yield what each shows, and what it printed."""
    blocks, names = BLOCK.findall(text), dict[str, Any]()
    while blocks and not (blocks[-1][1] == "console" or blocks[-1][3]):
        blocks.pop()
    for file, language, code, shown in blocks:
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code, "utf-8")
        elif language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(code, names)
            yield shown, printed.getvalue()
        elif language == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                yield output, _printed_by(*shlex.split(command))


def _printed_by(program: str, *arguments: str) -> str:
    if program == "head":
        count, file = arguments
        return "\n".join(Path(file).read_text("utf-8").splitlines()[: -int(count)])
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), suppress(SystemExit), plain_errors():
        run(arguments)
    return printed.getvalue()


if __name__ == "__main__":
    n_stale = 0
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with TemporaryDirectory() as folder, chdir(folder):
            stale = stale_lines(page)
        print("\n\n".join(stale) or f"{page.name} is up to date.", flush=True)  # all the pages take minutes
        n_stale += len(stale)
    sys.exit(n_stale > 0)
