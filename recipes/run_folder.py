"""The folder that a run writes to. An existing run is never overwritten."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from zoo.errors import ZooError
from zoo.files import drafts, write_text

RECORD = "checkpoints/run.json"  # what resuming needs besides the settings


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
    """Hold the folder for a new run. A mistake, or an end before training, leaves its name free again."""
    try:
        (folder / "config.yaml").touch(exist_ok=False)  # of two runs, only one can
    except FileExistsError:
        raise _taken(folder) from None
    is_worth_keeping = True
    try:
        with held(folder):
            write_text(folder / "config.yaml", config)
            yield
    except BaseException as error:
        is_worth_keeping = (folder / "model").exists() or (
            (folder / RECORD).exists() and not isinstance(error, ZooError)
        )
        raise
    finally:
        if not is_worth_keeping:
            (folder / "config.yaml").unlink()
            for name in ("checkpoints", "logs"):
                shutil.rmtree(folder / name, ignore_errors=True)
            if folder.resolve() != Path.cwd() and not any(folder.iterdir()):
                folder.rmdir()


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Only one process works on a run. If it is cut off, say how to go on."""
    (folder / "checkpoints").mkdir(exist_ok=True)
    lock = FileLock(folder / "checkpoints" / "lock", blocking=False)
    try:
        with lock:
            yield
    except Timeout:
        raise ZooError(f"Another process is still running {folder}.") from None
    except (KeyboardInterrupt, OSError) as error:
        if (folder / RECORD).exists():
            error.add_note(f"To go on: {shlex.join(['zoo', 'resume', str(folder)])}")
        raise


def tidy_up(folder: Path) -> None:
    """Remove what a finished run no longer needs: its checkpoints, and any draft that a kill left."""
    for path in [*folder.glob("checkpoints/*.ckpt"), *drafts(folder), *drafts(folder / "checkpoints")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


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
    if (folder / RECORD).exists() and not (folder / "report.html").exists():
        return ZooError(
            f"{folder} holds an unfinished run. Choose another out, or go on with zoo resume {folder}."
        )
    return ZooError(
        f"{folder} already exists and is not empty, and a run is never overwritten. Choose another out."
    )
