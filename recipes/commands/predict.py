"""Predict each row of a table, or each image of a folder."""

from argparse import ArgumentParser, Namespace
from typing import Literal

from recipes.console import show
from recipes.options import add_data, add_model, add_out, file_format


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_out(parser, "predictions.csv")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add base and effect_COLUMN for each input of a table; they add up to the prediction",
    )


def run(options: Namespace) -> None:
    from recipes.applying import answer_each_row

    method: Literal["explain", "predict"] = "explain" if options.explain else "predict"
    count = answer_each_row(method, options.model, options.data, file_format(options.settings), options.out)
    show(f"Predicted {count}: {options.out}")
    if options.explain:
        show(
            "In each row, the base and the effects add up to the prediction or, for classes, to the "
            "probability that the column 'explained' names."
        )
