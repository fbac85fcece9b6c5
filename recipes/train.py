"""`zoo train`: Hydra composes the settings, and the library does the rest."""

from pathlib import Path

from hydra.conf import HydraConf

from recipes import config, devices, running, sweep
from recipes.command import Command
from recipes.run_folder import new_folder
from zoo.settings import Settings


def main(command: Command) -> None:
    def job(settings: Settings, launch: HydraConf) -> None:
        if devices.is_delegated(settings, command.words):
            return
        name = Path(settings.data.path or settings.source or launch.runtime.choices["recipe"]).stem
        running.start(settings, new_folder(settings.out, name), command)

    if command.parsed().is_sweep:
        sweep.start(command)
    else:
        config.launch(command, job)
