"""Score a saved model on labelled data."""

from argparse import ArgumentParser, Namespace

import zoo
from recipes.console import show_warnings
from recipes.options import add_data, add_model, add_out, file_format
from zoo._utils.shell import command_line
from zoo._utils.words import unquoted
from zoo.errors import ZooError

CLEAN = "data.clean_path"  # the folder that a model which restores images is scored against


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_out(parser, "scores", "a folder")


def run(options: Namespace) -> None:
    from zoo.report.progress import READING, progress_bar

    model, data, out = options.model, options.data, options.out
    if out.is_file():
        raise ZooError(f"{out} is a file; -o takes a folder for the scores.")
    with progress_bar(activity="Loading the model") as progress:
        from recipes import results
        from recipes.applying import EVALUATION_FILES, caught_warnings, refuse_to_overwrite

        for name in EVALUATION_FILES:
            refuse_to_overwrite(out / name, model, data)
        predictor = zoo.load(model)
        restores = predictor.saved_kind == "restoration"
        progress(READING, None)
        table = predictor.open(data, file_format(options.settings, [CLEAN] * restores), labelled=True)
        given = dict(word.partition("=")[::2] for word in options.settings)
        clean = {"clean": unquoted(given[CLEAN])} if CLEAN in given else {}
        progress("Predicting", None)
        with caught_warnings() as messages:
            assessment = predictor.evaluate(table, **clean)
    show_warnings(messages)
    command = command_line(["zoo", "evaluate", str(model), str(data), *options.settings, "-o", str(out)])
    results.finish_evaluation(out, table.name, predictor, assessment, messages, command)
