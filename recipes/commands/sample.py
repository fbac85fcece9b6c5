"""Draw new rows or images from an RBM or a deep belief network."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import zoo
from recipes.console import show
from recipes.options import add_model
from zoo.errors import ZooError, counted

MOST_SAMPLES = 10_000


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "-o", "--out", type=Path, help="default: samples.png for images, otherwise samples.csv"
    )
    parser.add_argument("-n", "--count", type=int, default=64, help="how many (default: 64)")
    parser.add_argument("--seed", type=int, default=0)


def run(options: Namespace) -> None:
    from recipes.applying import refuse_to_overwrite
    from zoo.images.writing import write_sheet
    from zoo.io.writing import check_format, write_frame
    from zoo.report.progress import progress_bar

    if not (1 <= options.count <= MOST_SAMPLES and options.seed >= 0):
        raise ZooError(f"--count must be 1 to {MOST_SAMPLES:,}, and --seed 0 or more.")
    predictor = zoo.load(options.model)
    predictor.require("sample")
    out = options.out or Path("samples.png" if predictor.schema.image else "samples.csv")
    if not predictor.schema.image:
        check_format(out)
    elif out.suffix.lower() != ".png":
        raise ZooError(f"This model draws images, so the output must end in .png; got {out}.")
    refuse_to_overwrite(out, options.model)
    write = write_sheet if predictor.schema.image else write_frame
    with progress_bar(activity="Sampling"):
        write(predictor.sample(options.count, options.seed), out)
    show(f"Sampled {counted(options.count, predictor.schema.example)}: {out}")
