"""The folder that a run writes to. An existing run is never overwritten."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from recipes.command import Command
from zoo._utils.shell import command_line
from zoo.errors import ZooError
from zoo.io.files import drafts, write_text

RECORD = "checkpoints/run.json"


@dataclass
class Record:
    """What a run folder keeps, besides the settings, so that the run can be resumed."""

    command: Command
    data: str | None = None  # the digest of the data, once it has been read
    files: list[str] = field(default_factory=list)  # the data files, which no output may overwrite

    @classmethod
    def read(cls, folder: Path) -> "Record | None":
        """Return the folder's record, or None if no run has begun there."""
        if not (file := folder / RECORD).is_file():
            return None
        try:
            saved = json.loads(file.read_text("utf-8"))
            return cls(Command(**saved["command"]), saved["data"], saved["files"])
        except (ValueError, KeyError, TypeError) as error:
            raise ZooError(f"{file} is damaged, so the run cannot go on. Start it again.") from error

    def write(self, folder: Path) -> None:
        """Save the record in a run folder."""
        write_text(folder / RECORD, json.dumps(asdict(self), indent=2))

    @property
    def is_sweep(self) -> bool:
        """Whether the folder is a sweep's, with a numbered folder for each job."""
        return self.command.parsed().is_sweep


def is_finished(folder: Path) -> bool:
    """Return whether a run has ended. Its report is the last thing that it writes."""
    return (folder / "report.html").is_file()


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
def claimed(folder: Path, record: Record, config: str | None = None) -> Iterator[None]:
    """Hold the folder for a new run or sweep. A mistake, or an end before training, frees its name again."""
    is_worthless = False
    try:
        with held(folder):
            if (folder / RECORD).exists():  # another run has been quicker
                raise _taken(folder)
            try:
                if config:
                    write_text(folder / "config.yaml", config)
                record.write(folder)
                yield
            except BaseException as error:
                has_results = (folder / "model").exists() or any(folder.glob(f"[0-9]*/{RECORD}"))
                is_worthless = not has_results and (not record.data or isinstance(error, ZooError))
                if is_worthless:
                    (folder / RECORD).unlink(missing_ok=True)
                raise
    finally:
        if is_worthless:
            _release(folder)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Lock a run folder, so that only one process works on it. If that is cut off, say how to go on."""
    (folder / "checkpoints").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "checkpoints" / "lock", blocking=False):
            yield
    except Timeout:
        raise ZooError(f"Another process is still running {folder}.") from None
    except (KeyboardInterrupt, OSError) as error:
        if (folder / RECORD).exists():
            error.__notes__ = [f"To go on: {_resume_command(folder)}"]
        raise


def tidy_up(folder: Path) -> None:
    """Remove what a finished run no longer needs: its checkpoints, and any draft that a kill left."""
    for path in {*folder.glob("checkpoints/*.ckpt"), *drafts(folder), *drafts(folder / "checkpoints")}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _release(folder: Path) -> None:
    """Remove what a failed run or sweep wrote, and then its folder if that is empty."""
    for name in ("checkpoints", "logs"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for pattern in ("config.yaml", "multirun.yaml", "[0-9]*/job.json"):
        for file in folder.glob(pattern):
            file.unlink()
    for path in [*folder.glob("[0-9]*"), folder]:
        if path.resolve() != Path.cwd() and path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _resume_command(folder: Path) -> str:
    """Return the command that resumes a run or, if it is a job of a sweep, that whole sweep."""
    outer = Record.read(folder.parent)
    return command_line(["zoo", "resume", str(folder.parent if outer and outer.is_sweep else folder)])


def _taken(folder: Path) -> ZooError:
    if (folder / RECORD).exists() and not is_finished(folder):
        return ZooError(
            f"{folder} holds an unfinished run. Choose another out, or go on: {_resume_command(folder)}"
        )
    return ZooError(
        f"{folder} already exists and is not empty, and a run is never overwritten. Choose another out."
    )
