"""Give rows or images back through an autoencoder, an RBM or a restorer."""

from argparse import ArgumentParser, Namespace

import zoo
from recipes.console import show
from recipes.options import add_data, add_model, add_rows_or_images_out, file_format
from zoo.errors import ZooError


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_rows_or_images_out(parser, "reconstructed")
    parser.add_argument(
        "--only-blanks", action="store_true", help="fill in a table's blank cells, and keep its other values"
    )


def run(options: Namespace) -> None:
    from recipes import giving_back

    predictor, data_format = zoo.load(options.model), file_format(options.settings)
    predictor.require("reconstruct")
    out = giving_back.output_path(predictor, options, "reconstructed")
    if not predictor.schema.image:
        method = predictor.fill_blanks if options.only_blanks else predictor.reconstruct
        count = giving_back.write_rows(method, predictor.chunks(options.data, data_format), out)
    elif options.only_blanks:
        raise ZooError("--only-blanks is for a table, and this model reads images.")
    else:
        count = giving_back.write_reconstructed_images(predictor, options.data, data_format, out)
    show(f"{'Filled the blanks of' if options.only_blanks else 'Reconstructed'} {count}: {out}")
