"""Rerun published experiments, beside their published figures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="of recipe=published/NAME (default: all but the slowest)"
    )
    parser.add_argument("--seeds", type=int, default=5, help="how many (default: 5)")
    parser.add_argument("--no-tuned", dest="tuned", action="store_false", help="skip our tuned defaults")
    parser.add_argument("-o", "--out", type=Path, help="also write the table to this Markdown file")


def run(options: Namespace) -> None:
    from recipes.reproducing import reproduce

    reproduce(options.names, options.seeds, options.out, options.tuned)
