"""Give each row or image its code and its reconstruction error."""

from argparse import ArgumentParser, Namespace

from recipes.console import show
from recipes.options import add_data, add_model, add_out, file_format


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_out(parser, "features.csv")


def run(options: Namespace) -> None:
    from recipes.applying import answer_each_row

    count = answer_each_row("encode", options.model, options.data, file_format(options.settings), options.out)
    show(f"Encoded {count}: {options.out}")
