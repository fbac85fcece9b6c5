"""Write a model, with its preprocessing, as one ONNX file."""

from argparse import ArgumentParser, Namespace

import zoo
from recipes.console import show
from recipes.options import add_model, add_out
from zoo.errors import ZooError


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_out(parser, "model.onnx", "an ONNX file")
    parser.add_argument(
        "--intervals", action="store_true", help="add the outputs low and high, for a table's numbers"
    )


def run(options: Namespace) -> None:
    from zoo.report.progress import progress_bar

    if options.out.suffix.lower() != ".onnx":
        raise ZooError(f"The output must end in .onnx; got {options.out}.")
    with progress_bar(activity="Exporting"):
        metadata = zoo.load(options.model).export(options.out, options.intervals)
    show(f"Exported: {options.out}\nOutside the graph: {metadata['outside_the_graph']}")
