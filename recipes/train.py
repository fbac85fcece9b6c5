"""`zoo train`: Hydra launches the run, and the library does the rest."""

from pathlib import Path

from hydra.conf import HydraConf

from recipes import devices, launching, printing, running, sweep
from recipes.command import Command
from recipes.run_folder import new_folder
from zoo.settings import Settings


def main(command: Command) -> None:
    def run(settings: Settings, launch: HydraConf) -> None:
        if devices.is_delegated(settings, command.words):
            return
        name = Path(settings.data.path or settings.source or launch.runtime.choices["recipe"]).stem
        running.start(settings, new_folder(settings.out, name), command)

    parsed = command.parsed()
    if parsed.has_flag("-h", "--help"):
        print("usage: zoo train recipe=boston [key=value ...] [-m] [--cfg job] [--config-dir FOLDER]")
        printing.print_keys(command)
    elif parsed.has_flag("-c", "--cfg"):
        printing.print_recipe(command, None)
    elif parsed.is_sweep:
        sweep.start(command)
    else:
        launching.launch(command, run)
