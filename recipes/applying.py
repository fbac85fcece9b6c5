"""What the commands that apply a saved model share: safe outputs, warnings, and going through a file."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Literal

import pandas as pd

import zoo
from recipes.console import show_warnings
from recipes.run_folder import RECORD, Record
from zoo.data.matching import SET_ASIDE
from zoo.errors import ZooError, ZooWarning, counted
from zoo.io.writing import check_format, write_frames
from zoo.predictor.reader import OpenedData
from zoo.report.progress import progress_bar
from zoo.settings import FileFormat

EVALUATION_FILES = ("metrics.json", "predictions.csv", "report.html")
MOST_WARNINGS = 20
ACTIVITIES = {"predict": "Predicting", "encode": "Encoding", "explain": None}  # `explain` has its own bar


def answer_each_row(
    method: Literal["predict", "explain", "encode"],
    model: Path,
    data: Path,
    file_format: FileFormat,
    out: Path,
) -> str:
    """Write the input's columns, then those that the predictor's method gives, one chunk at a time.

    Returns how many rows or images there were, in words.
    """
    check_format(out)
    refuse_to_overwrite(out, model, data)
    predictor = zoo.load(model)

    def answer(table: OpenedData) -> pd.DataFrame:
        answers = getattr(predictor, method)(table)
        inputs = predictor.reader.decoding_columns(table) if method == "encode" else table.frame
        return _side_by_side(inputs.reset_index(drop=True), answers)

    n_rows = write_answers(answer, predictor.chunks(data, file_format), out, ACTIVITIES[method])
    return counted(n_rows, "image" if predictor.schema.image else "row")


def write_answers(
    answer: Callable[[OpenedData], pd.DataFrame],
    chunks: Iterable[OpenedData],
    out: Path,
    activity: str | None,
) -> int:
    """Write the answer for each chunk as it comes, and show its warnings. Return the number of rows.

    Progress is shown under the name `activity`, if there is one.
    """
    n_rows, n_warnings = 0, 0

    def answered() -> Iterator[pd.DataFrame]:
        nonlocal n_rows, n_warnings
        for table in chunks:
            with caught_warnings() as messages:
                answers = answer(table)
            place = f"After {counted(n_rows, 'row')}: " if n_rows else ""
            show_warnings(place + message for message in messages if not n_rows or n_warnings < MOST_WARNINGS)
            n_rows, n_warnings = n_rows + len(table), n_warnings + len(messages)
            yield answers
            progress(f"{activity}: {counted(n_rows, 'row')} done", None)

    with progress_bar(activity=activity) if activity else nullcontext(lambda *_: None) as progress:
        write_frames(answered(), out)
    if n_warnings > MOST_WARNINGS:
        show_warnings([f"There were {n_warnings:,} such warnings in all."])
    return n_rows


def refuse_to_overwrite(out: Path, model: Path, data: Path | None = None) -> None:
    """Refuse an output that is the data, the data that the model was trained on, or a file of any run."""
    if out.exists():
        records = filter(None, [Record.read(folder) for folder in (model, model.parent)])
        for file in [data, *(Path(file) for record in records for file in record.files)]:
            if file and file.exists() and out.samefile(file):
                raise ZooError(f"The output would overwrite the input {file}. Choose another with -o.")
    is_in_run = (out.parent / RECORD).exists() or (out.parent / "model" / "model.json").exists()
    if is_in_run and out.name in (*EVALUATION_FILES, "sweep.csv", "sweep.png"):
        raise ZooError(f"{out} belongs to a run, and a run is never overwritten. Choose another with -o.")


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Yield a list that holds the messages of the library's warnings once the block has ended."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=ZooWarning) as caught:
        yield messages
    messages += [str(warning.message) for warning in caught if warning.category is ZooWarning]


def _side_by_side(inputs: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    for name in inputs.columns.intersection(answers.columns):  # as when predicting earlier predictions
        new_name = f"{name}{SET_ASIDE}"
        while new_name in inputs:
            new_name += SET_ASIDE
        inputs = inputs.rename(columns={name: new_name})
    return pd.concat([inputs, answers], axis=1)
