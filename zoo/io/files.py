"""Writing files and folders so that they appear whole or not at all."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write a file or a folder to.

    The draft is renamed to `path` when the block ends, or is deleted if the block raises.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        if draft.is_dir() and path.is_dir():
            path.rmdir()  # Windows replaces no folder, not even an empty one
        draft.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or draft).startswith(str(draft)):
            error.filename = str(path)  # the name that the user knows
        raise
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        elif draft.exists():
            draft.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield an empty draft, whose contents are those of the new or empty folder `path` once the block ends.

    A folder that exists is filled and not replaced, since it may be a link, a mount or the one we are in.
    """
    if not path.is_dir():
        with atomic(path) as draft:
            draft.mkdir()
            yield draft
        return
    with tempfile.TemporaryDirectory(prefix=".", dir=path) as inside:
        yield Path(inside)
        for child in list(Path(inside).iterdir()):
            child.rename(path / child.name)


def drafts(folder: Path) -> list[Path]:
    """Return the unfinished drafts that `atomic` left in `folder` because its process was killed."""
    return list(folder.glob("." + "[0-9a-f]" * 8 + "-*"))


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file that appears whole or not at all."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
