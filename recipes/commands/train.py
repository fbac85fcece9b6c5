"""Train a model, score it beside baselines, and write a report."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from recipes.command import Command
from recipes.options import add_config_dir
from zoo.settings import Settings

EXAMPLES = """examples:
  zoo train recipe=boston
  zoo train data.path=homes.csv data.target=price out=runs/homes
  zoo train recipe=pima model.hidden_sizes=[32,32] stages.train.epochs=50 eval.folds=10
  zoo train recipe=mine/deeper.yaml
"""
INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "zoo train [recipe=NAME] [key=value ...] [-m] [--cfg job] [--config-dir FOLDER]"
    parser.epilog, parser.formatter_class = EXAMPLES, RawDescriptionHelpFormatter
    parser.add_argument("-h", "--help", action="store_true", help="show this help and the keys")
    add_hydra_flags(parser)


def add_hydra_flags(parser: ArgumentParser) -> None:
    """Add the flags that every Hydra application has."""
    parser.allow_abbrev = False  # a run's record holds the words as they were typed
    parser.set_defaults(takes_settings=True)
    parser.add_argument("-m", "--multirun", action="store_true", help="a run for each value in key=a,b,c")
    parser.add_argument(
        "-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings as a recipe, or Hydra's own"
    )
    parser.add_argument("-p", "--package", metavar="KEY", help="with --cfg, print only this section")
    parser.add_argument("--resolve", action="store_true", help="with --cfg hydra, fill in interpolations")
    parser.add_argument(
        "-i", "--info", nargs="?", const="all", choices=INFO, metavar="TOPIC", help="about Hydra"
    )
    add_config_dir(parser)


def run(options: Namespace) -> None:
    command = Command(["train"], options.words, options.module)
    if options.help:
        from recipes import printing

        options.parser.print_help()
        printing.print_keys(command)
    else:
        carry_out(command, options)


def carry_out(command: Command, options: Namespace) -> None:
    """Start the command's run or sweep, or print what its flags ask for."""
    from recipes import printing, sweep

    if unknown := [word for word in options.settings if word.startswith("-")]:
        options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if options.info or options.cfg == "hydra" or (options.package or "").startswith("hydra"):
        printing.print_hydra(command, options.info, options.package, options.resolve)
    elif options.cfg:
        if options.cfg == "all" and not options.package:
            printing.print_hydra(command, None, None, options.resolve)
        printing.print_recipe(command, options.package)
    elif options.multirun:
        sweep.start(command)
    else:
        _start_run(command)


def _start_run(command: Command) -> None:
    from hydra.conf import HydraConf

    from recipes import devices, launching, running
    from recipes.run_folder import new_folder

    def start(settings: Settings, launched: HydraConf) -> None:
        if not devices.is_delegated(settings, command.words):
            recipe = command.parsed().literal.get("recipe") or launched.runtime.choices.get("recipe") or "run"
            name = Path(settings.data.path or settings.source or recipe).stem
            running.start(settings, new_folder(settings.out, name), command)

    launching.launch(command, start)
