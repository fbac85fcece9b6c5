"""Score a saved model on labelled data."""

from argparse import ArgumentParser, Namespace

import zoo
from recipes.console import show_warnings
from recipes.options import add_data, add_model, add_out, file_format
from zoo._utils.shell import command_line
from zoo.errors import ZooError


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_out(parser, "scores", "a folder")


def run(options: Namespace) -> None:
    from recipes import results
    from recipes.applying import EVALUATION_FILES, caught_warnings, refuse_to_overwrite

    model, data, out = options.model, options.data, options.out
    if out.is_file():
        raise ZooError(f"{out} is a file; -o takes a folder for the scores.")
    for name in EVALUATION_FILES:
        refuse_to_overwrite(out / name, model, data)
    predictor = zoo.load(model)
    table = predictor.open(data, file_format(options.settings), labelled=True)
    with caught_warnings() as messages:
        assessment = predictor.evaluate(table)
    show_warnings(messages)
    command = command_line(["zoo", "evaluate", str(model), str(data), *options.settings, "-o", str(out)])
    results.finish_evaluation(out, table.name, predictor, assessment, messages, command)
