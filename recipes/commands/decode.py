"""Turn the codes that zoo encode wrote into rows or images."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import zoo
from recipes.console import show
from recipes.options import add_file_format, add_model, add_rows_or_images_out, file_format


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="a table with code_0, code_1, ...")
    add_file_format(parser)
    add_rows_or_images_out(parser, "decoded")


def run(options: Namespace) -> None:
    from recipes import giving_back
    from zoo.io.table import Table

    predictor = zoo.load(options.model)
    predictor.require("decode")
    out = giving_back.output_path(predictor, options, "decoded")
    tables = Table.chunks(options.data, file_format(options.settings))
    if predictor.schema.image:
        count = giving_back.write_decoded_images(predictor, tables, out)
    else:
        count = giving_back.write_rows(predictor.decode, tables, out)
    show(f"Decoded {count}: {out}")
