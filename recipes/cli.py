"""The `zoo` command. Each subcommand imports what it needs, so that help and `list` answer at once."""

import argparse
import gc
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from recipes.command import Command
from recipes.console import plain_errors
from zoo.errors import ZooError, suggestion

EXAMPLES = """examples:
  zoo train recipe=boston
  zoo train data.path=homes.csv data.target=price out=runs/homes
  zoo predict runs/homes new.csv -o predictions.csv
  zoo evaluate runs/homes labelled.csv -o scores/
  zoo train recipe=series data.path=sales.csv data.time=month data.target=units out=runs/sales
  zoo forecast runs/sales --horizon 12 -o future.csv
  zoo train recipe=images data.path=photos/ out=runs/photos
  zoo predict lenet5-mnist scans/ -o digits.csv
  zoo finetune lenet5-mnist data.path=my_symbols/ out=runs/symbols
  zoo train recipe=autoencoder data.path=table.csv out=runs/ae
  zoo encode runs/ae table.csv -o features.csv
  zoo sample rbm-mnist -o samples.png
  zoo train -m recipe=auto model=knn model.k=1,5,15
  zoo reproduce boston_rprop
"""
MODEL = "a run folder, a model folder or a pretrained name. For a class of yours, add --module MODULE.CLASS"
DATA = "a CSV, TSV, Parquet or xlsx file, or a folder of images"
COMMANDS = {
    "train": "train a model, score it beside baselines, and write a report",
    "predict": "predict each row of a table, or each image of a folder",
    "forecast": "forecast the steps after the last known value of a series",
    "encode": "give each row or image its code and its reconstruction error",
    "sample": "draw new rows or images from an RBM or a deep belief network",
    "evaluate": "score a saved model on labelled data",
    "finetune": "train a saved model further, on your own data",
    "export": "write a model, with its preprocessing, as one ONNX file",
    "resume": "go on with a run or a sweep that was interrupted",
    "reproduce": "rerun published experiments, beside their published figures",
    "list": "show the recipes, models, optimisers and pretrained weights",
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="zoo",
        description="The classic neural networks, scored honestly beside baselines.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    commands = {
        name: subparsers.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()
    }
    outputs = {
        "predict": ("predictions.csv", "a CSV, TSV, Parquet or xlsx file"),
        "forecast": ("forecast.csv", "a CSV, TSV, Parquet or xlsx file"),
        "encode": ("features.csv", "a CSV, TSV, Parquet or xlsx file"),
        "evaluate": ("scores", "a folder"),
    }
    for name, (default, kind) in outputs.items():
        command = commands[name]
        command.add_argument("model", type=Path, metavar="MODEL", help=MODEL)
        if name == "forecast":
            newer = "newer values; or the covariates of the steps ahead, as rows with no target"
            command.add_argument("data", nargs="?", metavar="DATA", help=newer)
            command.add_argument(
                "--horizon", type=int, help="steps ahead (default: as many as were backtested)"
            )
        else:
            command.add_argument("data", type=Path, metavar="DATA", help=DATA)
        command.add_argument("-o", "--out", type=Path, default=default, help=f"{kind} (default: {default})")
        command.epilog = (
            "To say how DATA is written, add settings such as data.sheet=2024 or data.decimal=comma."
        )
    commands["export"].add_argument("model", type=Path, metavar="MODEL", help=MODEL)
    commands["export"].add_argument(
        "-o", "--out", type=Path, default="model.onnx", help="default: model.onnx"
    )
    commands["resume"].add_argument("run", type=Path, metavar="RUN", help="its run folder")
    sample = commands["sample"]
    sample.add_argument("model", type=Path, metavar="MODEL", help=MODEL)
    sample.add_argument(
        "-o", "--out", type=Path, help="default: samples.png for images, otherwise samples.csv"
    )
    sample.add_argument("-n", "--count", type=int, default=64, help="how many (default: 64)")
    sample.add_argument("--seed", type=int, default=0)
    commands["finetune"].add_argument("model", metavar="MODEL", help=MODEL)
    commands["finetune"].epilog = (
        "Then the keys of zoo train, such as data.path=FILE out=FOLDER. stages.train.freeze=body trains the "
        "head alone, and stages.train.body_rate=0.1 slows the rest."
    )
    reproduce = commands["reproduce"]
    reproduce.add_argument("names", nargs="*", metavar="NAME", help="of recipe=published/NAME (default: all)")
    reproduce.add_argument("--seeds", type=int, default=5, help="how many (default: 5)")
    reproduce.add_argument("--no-tuned", dest="tuned", action="store_false", help="skip our tuned defaults")
    reproduce.add_argument("-o", "--out", type=Path, help="also write the table to this Markdown file")
    return top


def run(arguments: Sequence[str]) -> None:
    command, *rest = arguments or ["--help"]
    if command not in COMMANDS and not command.startswith("-"):
        raise ZooError(f"Unknown command {command!r}. {suggestion(command, COMMANDS)}")
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    own.add_argument("--module")
    given, rest = own.parse_known_args(rest)
    if given.module:
        import_module("zoo.models.registry").register(given.module)
    if command == "train":  # Hydra has its own grammar and flags
        import_module("recipes.train").main(Command(["train"], rest, given.module))
        return
    if command == "finetune" and rest and not rest[0].startswith("-"):
        if re.match(r"data\.\w+=", rest[0]):
            raise ZooError("Name the model first, as in zoo finetune runs/homes data.path=this_year.csv.")
        import_module("recipes.finetune").main(Command(["finetune", rest[0]], rest[1:], given.module))
        return
    options, settings = parser().parse_known_args([command, *rest])
    if options.command == "list" and not settings:
        import_module("recipes.catalogue").main()
    elif options.command == "reproduce" and not settings:
        import_module("recipes.reproduce").main(options.names, options.seeds, options.out, options.tuned)
    elif options.command == "forecast":
        if options.data is None and settings and not re.match(r"-|data\.\w+=", settings[0]):
            options.data = settings.pop(0)  # argparse leaves DATA over when it follows an option
        data = options.data and Path(options.data)
        import_module("recipes.apply").forecast(options.model, data, options.horizon, options.out, settings)
    elif options.command == "export" and not settings:
        import_module("recipes.apply").export(options.model, options.out)
    elif options.command == "resume":
        import_module("recipes.resume").main(options.run, settings)
    elif options.command == "sample" and not settings:
        import_module("recipes.apply").sample(options.model, options.count, options.seed, options.out)
    elif options.command in ("predict", "encode", "evaluate"):
        getattr(import_module("recipes.apply"), command)(options.model, options.data, options.out, settings)
    else:
        parser().error(f"unrecognized arguments: {' '.join(settings)}")


def main() -> None:
    # The imports make a million objects that live to the end. Searching them for cycles, again and again
    # and once more on exit, would cost seconds.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, so that drafts are cleared away
    try:
        with plain_errors():
            run(sys.argv[1:])
    finally:
        if "triton" not in sys.modules:  # it would print each of its objects as a leak
            gc.freeze()
