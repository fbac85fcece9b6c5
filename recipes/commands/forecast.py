"""Forecast the steps after the last known value of a series."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

import zoo
from recipes.console import show, show_warnings
from recipes.options import add_file_format, add_model, add_out, file_format


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    newer = "newer values; or the covariates of the steps ahead, as rows with no target"
    parser.add_argument("data", nargs="?", metavar="DATA", help=newer)
    parser.add_argument("--horizon", type=int, help="steps ahead (default: as many as were backtested)")
    add_out(parser, "forecast.csv")
    add_file_format(parser)


def run(options: Namespace) -> None:
    from recipes.applying import caught_warnings, refuse_to_overwrite
    from zoo.io.writing import check_format, write_frame

    if options.data is None and options.settings and not re.match(r"-|data\.\w+=", options.settings[0]):
        options.data = options.settings.pop(0)  # argparse leaves DATA over when it follows an option
    data, out = Path(options.data) if options.data else None, options.out
    check_format(out)
    refuse_to_overwrite(out, options.model, data)
    predictor, data_format = zoo.load(options.model), file_format(options.settings)
    with caught_warnings() as messages:
        future = predictor.forecast(data and predictor.open(data, data_format), options.horizon)
    show_warnings(messages)
    future = predictor.layout.spelled(future)
    write_frame(future, out)
    show(f"Forecast {future['time'].min()} to {future['time'].max()}: {out}")
