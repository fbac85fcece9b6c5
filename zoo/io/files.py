"""Writing files and folders so that they appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write to, as a file or a folder; it becomes `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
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


def drafts(folder: Path) -> list[Path]:
    """Those that `atomic` left there, when its process was killed."""
    return list(folder.glob("." + "[0-9a-f]" * 8 + "-*"))


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
