"""The `zoo` command, which hands its arguments to one of the files in `recipes.commands`."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence

from recipes.commands import (
    cp,
    decode,
    encode,
    evaluate,
    export,
    finetune,
    forecast,
    predict,
    reconstruct,
    reproduce,
    resume,
    sample,
    show,
    train,
)
from recipes.commands import list as list_
from recipes.console import plain_errors
from recipes.process import own_process
from zoo._utils.shell import without_single_quotes
from zoo.errors import ZooError, suggestion

EXAMPLES = """examples:
  zoo train recipe=boston
  zoo train data.path=homes.csv data.target=price out=runs/homes
  zoo predict runs/homes new.csv -o predictions.csv
  zoo predict runs/homes new.csv --explain
  zoo evaluate runs/homes labelled.csv -o scores/
  zoo forecast forecaster sales.csv --horizon 12 -o future.csv
  zoo train recipe=series data.path=sales.csv data.time=month data.target=units out=runs/sales
  zoo forecast runs/sales --horizon 12 -o future.csv
  zoo train recipe=images data.path=photos/ out=runs/photos
  zoo predict convnet-mnist scans/ -o digits.csv
  zoo finetune convnet-mnist data.path=my_symbols/ out=runs/symbols
  zoo train recipe=autoencoder data.path=table.csv out=runs/ae
  zoo encode runs/ae table.csv -o features.csv
  zoo decode runs/ae features.csv -o rows.csv
  zoo reconstruct autoencoder-mnist scans/ -o redrawn/
  zoo sample rbm-mnist -o samples.png
  zoo train -m recipe=auto model=knn model.k=1,5,15
  zoo show mnist_dbn
  zoo cp mnist_dbn mine/deeper.yaml
  zoo reproduce boston_rprop
"""
COMMANDS = {
    "train": train,
    "predict": predict,
    "forecast": forecast,
    "encode": encode,
    "decode": decode,
    "reconstruct": reconstruct,
    "sample": sample,
    "evaluate": evaluate,
    "finetune": finetune,
    "export": export,
    "resume": resume,
    "reproduce": reproduce,
    "list": list_,
    "show": show,
    "cp": cp,
}


def parser() -> argparse.ArgumentParser:
    """Return the parser of the `zoo` command and its subcommands."""
    top = argparse.ArgumentParser(
        prog="zoo",
        description="The classic neural networks, scored honestly beside baselines.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND", title="commands", required=True)
    for name, command in COMMANDS.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        # `zoo train` has its own --help, which goes on to print the keys.
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, add_help=command is not train
        )
        subparser.set_defaults(parser=subparser, takes_settings=False)
        command.add_arguments(subparser)
    return top


def run(arguments: Sequence[str]) -> None:
    """Carry out the command that these words, which follow `zoo`, ask for.

    Besides a command's own arguments, its options hold `words`, all that follows its name, and `settings`,
    the `key=value` words if it takes any.
    """
    name, *words = map(without_single_quotes, arguments or ["--help"])
    if name not in COMMANDS and not name.startswith("-"):
        raise ZooError(f"Unknown command {name!r}. {suggestion(name, COMMANDS)}")
    common = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    common.add_argument("--module")
    options, words = common.parse_known_args(words)
    options, settings = parser().parse_known_args([name, *words], options)
    if settings and not options.takes_settings:
        options.parser.error(f"unrecognized arguments: {' '.join(settings)}")
    if options.module:
        from zoo.models.registry import register

        register(options.module)
    options.words, options.settings = words, settings
    COMMANDS[options.command].run(options)


def main() -> None:
    """Run the `zoo` command as a process of its own, and end that process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, so that drafts are cleared away
    _print_any_letter()
    with own_process(), plain_errors():
        run(sys.argv[1:])


def _print_any_letter() -> None:
    """Write UTF-8 to a file or a pipe, where Windows would use a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
