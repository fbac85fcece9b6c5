"""The folder that a run writes to. An existing run is never overwritten."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from zoo.errors import ZooError
from zoo.files import write_text


def new_folder(out: str | None, name: str) -> Path:
    """Make the folder that the user named, or a new one under runs/."""
    if out:
        folder = Path(out).expanduser()
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise _taken(folder)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    stem = re.sub(r"[^\w.-]+", "_", name) + f"-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = Path("runs") / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
    raise AssertionError


@contextmanager
def claimed(folder: Path, config: str) -> Iterator[None]:
    """Hold the folder for this run. If the run fails before it has a model, leave the name free again."""
    try:
        with (folder / "config.yaml").open("x", encoding="utf-8") as file:  # of two runs, only one can
            file.write(config)
    except FileExistsError:
        raise _taken(folder) from None
    try:
        yield
    finally:
        if not (folder / "model").exists():
            (folder / "config.yaml").unlink()
            for name in ("checkpoints", "logs"):
                shutil.rmtree(folder / name, ignore_errors=True)
            if folder.resolve() != Path.cwd() and not any(folder.iterdir()):
                folder.rmdir()


def release_sweep(folder: Path) -> None:
    """Leave the name of a sweep that made no model free again. Only what a sweep writes is removed."""
    for file in [*folder.glob("[0-9]*/job.json"), *folder.glob("multirun.yaml")]:
        file.unlink()
    for empty in [*folder.glob("[0-9]*"), folder]:
        if empty.resolve() != Path.cwd() and empty.is_dir() and not any(empty.iterdir()):
            empty.rmdir()


def write_metrics(folder: Path, metrics: dict[str, Any]) -> None:
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2, ensure_ascii=False) + "\n")


def _taken(folder: Path) -> ZooError:
    return ZooError(
        f"{folder} already exists and is not empty, and a run is never overwritten. Choose another out."
    )
