"""Forecast the steps after the last known value of a series."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rich.text import Text

import zoo
from recipes.console import show, show_table, show_warnings
from recipes.options import add_file_format, add_model, add_out, file_format
from zoo._utils.words import items, unquoted
from zoo.errors import ZooError
from zoo.settings import Evaluation

EPILOG = (
    "With MODEL forecaster, nothing is trained and DATA holds the series. What is not clear from it is given "
    "by data.time, data.target, data.id, data.season, data.gaps and data.aggregate; eval.coverage=0.8 sets "
    "the intervals."
)
ELSEWHERE = {  # what to do instead of giving a key of zoo train
    "eval.horizon": "Use --horizon.",
    "data.path": "Give the file after the model: zoo forecast MODEL FILE.",
    "data.features": "Covariates are learnt in training: zoo train recipe=series data.features=[...].",
    "eval.coverage": "A trained model keeps the coverage that zoo train was given.",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    newer = "newer values; or the covariates of the steps ahead, as rows with no target"
    parser.add_argument("data", nargs="?", metavar="DATA", help=newer)
    parser.add_argument("--horizon", type=int, help="steps ahead (default: as backtested, or by the season)")
    add_out(parser, "forecast.csv")
    add_file_format(parser)
    parser.epilog = f"{EPILOG} {parser.epilog}"


def run(options: Namespace) -> None:
    from zoo.report.progress import READING, progress_bar

    with progress_bar(activity="Loading the model"):
        from recipes.applying import caught_warnings, refuse_to_overwrite
        from zoo.io.writing import check_format, write_frame
        from zoo.report import describe
        from zoo.series.facts import reading_facts
        from zoo.series.pretrained_predictor import CHOICES, PretrainedForecaster
        from zoo.series.reading import UNREAD

    if options.data and is_setting(options.data):
        options.data, options.settings = None, [options.data, *options.settings]
    if files := [word for word in options.settings if not (options.data or is_setting(word))]:
        options.data = files[0]  # argparse leaves DATA over when it follows an option
        options.settings.remove(options.data)
    data, out = Path(options.data) if options.data else None, options.out
    check_format(out)
    refuse_to_overwrite(out, options.model, data)
    predictor: Any = zoo.load(options.model)
    is_pretrained = isinstance(predictor, PretrainedForecaster)
    keys = [*(f"data.{key}" for key in CHOICES), "eval.coverage"] if is_pretrained else []
    for key in (word.partition("=")[0] for word in options.settings):
        if key in ELSEWHERE and key not in keys:
            raise ZooError(f"This command does not take {key!r}. {ELSEWHERE[key]}")
    if is_pretrained:
        choices = read_choices(options.settings, keys)
        coverage = choices.pop("coverage", Evaluation.coverage)
        with progress_bar(activity=READING):
            reading = predictor.read(data, **choices)
        layout, targets = reading.layout, ", ".join(target.name for target in reading.schema.targets)
        facts = {"Target": targets} | reading_facts(layout, reading.series, reading.seasons)
        if unread := [name for name, reason in reading.left_out.items() if reason == UNREAD]:
            facts["Not read"] = describe.names(unread)
        show_table((Text(title, "bold"), text) for title, text in facts.items())
        show_warnings(reading.notes)
        with progress_bar(activity="Forecasting"), caught_warnings() as messages:
            future = predictor.forecast_from(reading, options.horizon, coverage)
    else:
        data_format = file_format(options.settings)
        with progress_bar(activity="Forecasting"), caught_warnings() as messages:
            future = predictor.forecast(data and predictor.open(data, data_format), options.horizon)
        layout = predictor.layout
    show_warnings(messages)
    write_frame(layout.spelled(future), out)
    first, last = layout.calendar.spell(future["time"].agg(["min", "max"]))
    show(f"Forecast {first} to {last}: {out}")


def is_setting(word: str) -> bool:
    return bool(re.match(r"-|(data|eval)\.\w+=", word))


def read_choices(settings: list[str], keys: list[str]) -> dict[str, Any]:
    """Read the `key=value` words that have these keys, or say how the file is written, as keywords."""
    choices: dict[str, Any] = vars(file_format(settings, others=keys))
    for key, _, text in (word.partition("=") for word in settings):
        name = key.partition(".")[2]
        try:
            if key == "data.season":
                choices[name] = [*map(float, items(text))] or None
            elif key == "eval.coverage":
                choices[name] = float(text)
            elif key in keys:
                choices[name] = items(text) if name in ("target", "drop") else unquoted(text) or None
        except ValueError:
            example = "12 or [24,168]" if name == "season" else "0.8"
            raise ZooError(f"{key} takes numbers, such as {example}; got {text!r}.") from None
    return choices
