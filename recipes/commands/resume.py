"""Go on with a run or a sweep that was interrupted."""

import contextlib
import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from recipes.console import show
from zoo.errors import ZooError
from zoo.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="its run folder")
    parser.set_defaults(takes_settings=True)


def run(options: Namespace) -> None:
    from recipes import devices, running, sweep
    from recipes.run_folder import Record, held, is_finished, tidy_up
    from zoo.config import from_yaml

    folder, changes = options.folder, options.settings
    if is_finished(folder):
        show(f"That run has finished: {folder / 'report.html'}")
        return
    if not (record := Record.read(folder)):
        raise ZooError(f"{folder} holds no run. Give the folder of one that zoo train began.")
    # Its paths are relative to where it was started, unless it has been moved from there.
    folder, directory = folder.resolve(), record.command.directory
    with contextlib.chdir(directory if Path(directory).is_dir() else "."):
        record.command.import_user_code()
        if record.is_sweep:
            if changes:
                raise ZooError(
                    f"A resumed sweep takes no changes, so that its runs stay alike; got {changes[0]}."
                )
            sweep.resume(folder, record.command)
            return
        settings = _with_patience(from_yaml(folder / "config.yaml"), changes)
        if not devices.is_delegated(settings, ["resume", str(folder), *changes], folder):
            with held(folder):
                running.run(settings, folder, record)
                tidy_up(folder)


def _with_patience(settings: Settings, changes: list[str]) -> Settings:
    """Apply the only change that a resumed run takes, which is to a stage's patience."""
    for change in changes:
        match = re.fullmatch(r"stages\.(\w+)\.patience=(\d+)", change)
        if not (match and match[1] in settings.stages):
            raise ZooError(
                f"A resumed run can change a stage's patience, as in stages.train.patience=20; not {change}."
            )
        settings.stages[match[1]] = replace(settings.stages[match[1]], patience=int(match[2]))
    return settings
