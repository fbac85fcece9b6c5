"""`zoo resume`: go through an interrupted run or sweep again, from its checkpoints."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from recipes import devices, running, sweep
from recipes.console import show
from recipes.run_folder import Record, held, is_finished, tidy_up
from zoo import config
from zoo._utils.processes import is_launched
from zoo.errors import ZooError
from zoo.settings import Settings


def main(folder: Path, changes: list[str]) -> None:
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
        settings = _changed(config.from_yaml(folder / "config.yaml"), changes)
        if not devices.is_delegated(settings, ["resume", str(folder), *changes], folder):
            with held(folder):
                running.run(settings, folder, record)
                if not is_launched():  # a slower process may yet look for a checkpoint
                    tidy_up(folder)


def _changed(settings: Settings, changes: list[str]) -> Settings:
    for change in changes:
        found = re.fullmatch(r"stages\.(\w+)\.patience=(\d+)", change)
        if not (found and found[1] in settings.stages):
            raise ZooError(
                f"A resumed run can change a stage's patience, as in stages.train.patience=20; not {change}."
            )
        settings.stages[found[1]] = replace(settings.stages[found[1]], patience=int(found[2]))
    return settings
