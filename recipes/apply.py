"""The commands that apply a saved model: predict, encode, sample, forecast, evaluate and export."""

import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import zoo
from recipes.console import show, show_warnings
from recipes.run_folder import RECORD, Record
from zoo.config.arguments import file_format
from zoo.errors import ZooError, ZooWarning, counted
from zoo.images.writing import write_sheet
from zoo.io.writing import check_format, write_frame, write_frames

EVALUATION_FILES = ("metrics.json", "predictions.csv", "report.html")
MOST_SAMPLES, MOST_NOTES = 10_000, 20


def predict(model: Path, data: Path, out: Path, settings: list[str]) -> None:
    _each_row(model, data, out, settings, "predict", "Predicted")


def encode(model: Path, data: Path, out: Path, settings: list[str]) -> None:
    _each_row(model, data, out, settings, "encode", "Encoded")


def sample(model: Path, count: int, seed: int, out: Path | None) -> None:
    if not (1 <= count <= MOST_SAMPLES and seed >= 0):
        raise ZooError(f"--count must be 1 to {MOST_SAMPLES:,}, and --seed 0 or more.")
    sampler = zoo.load(model)
    sampler.require("sample")
    if sampler.schema.image:
        out = out or Path("samples.png")
        if out.suffix.lower() != ".png":
            raise ZooError(f"This model draws images, so the output must end in .png; got {out}.")
        _refuse_to_overwrite(out, model)
        write_sheet(sampler.sample(count, seed), out)
    else:
        check_format(out := out or Path("samples.csv"))
        _refuse_to_overwrite(out, model)
        write_frame(sampler.sample(count, seed), out)
    show(f"Sampled {counted(count, sampler.schema.example)}: {out}")


def export(model: Path, out: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise ZooError(f"The output must end in .onnx; got {out}.")
    metadata = zoo.load(model).export(out)
    show(f"Exported: {out}\nOutside the graph: {metadata['outside_the_graph']}")


def _each_row(model: Path, data: Path, out: Path, settings: list[str], method: str, done: str) -> None:
    """Write the input's columns, then the model's."""
    check_format(out)
    _refuse_to_overwrite(out, model, data)
    predictor = zoo.load(model)
    count, n_notes = 0, 0

    def answered() -> Iterator[pd.DataFrame]:
        nonlocal count, n_notes
        for table in predictor.chunks(data, file_format(settings)):
            with _caught() as notes:
                answers = getattr(predictor, method)(table)
            where = f"After {counted(count, 'row')}: " * bool(count)
            show_warnings(where + note for note in notes if not count or n_notes < MOST_NOTES)
            count, n_notes = count + len(table), n_notes + len(notes)
            yield _beside(table.frame.reset_index(drop=True), answers)

    write_frames(answered(), out)
    if n_notes > MOST_NOTES:
        show_warnings([f"There were {n_notes:,} such warnings in all."])
    show(f"{done} {counted(count, 'image' if predictor.schema.image else 'row')}: {out}")


def _beside(given: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    for name in given.columns.intersection(answers.columns):  # as when predicting earlier predictions
        free = f"{name}_input"
        while free in given:
            free += "_input"
        given = given.rename(columns={name: free})
    return pd.concat([given, answers], axis=1)


def forecast(model: Path, data: Path | None, horizon: int | None, out: Path, settings: list[str]) -> None:
    check_format(out)
    _refuse_to_overwrite(out, model, data)
    forecaster, form = zoo.load(model), file_format(settings)
    with _caught() as notes:
        future = forecaster.forecast(data and forecaster.open(data, form), horizon)
    show_warnings(notes)
    write_frame(future, out)
    show(f"Forecast {future['time'].min()} to {future['time'].max()}: {out}")


def evaluate(model: Path, data: Path, out: Path, settings: list[str]) -> None:
    from recipes import results

    if out.is_file():
        raise ZooError(f"{out} is a file; -o takes a folder for the scores.")
    for name in EVALUATION_FILES:
        _refuse_to_overwrite(out / name, model, data)
    predictor = zoo.load(model)
    table = predictor.open(data, file_format(settings), labelled=True)
    with _caught() as notes:
        assessment = predictor.evaluate(table)
    show_warnings(notes)
    command = shlex.join(["zoo", "evaluate", str(model), str(data), *settings, "-o", str(out)])
    results.finish_evaluation(out, table.name, predictor, assessment, notes, command)


def _refuse_to_overwrite(out: Path, model: Path, data: Path | None = None) -> None:
    """Neither the data, nor that of the model's training, nor a file of any run."""
    if out.exists():
        records = filter(None, [Record.read(folder) for folder in (model, model.parent)])
        for file in [data, *(Path(file) for record in records for file in record.files)]:
            if file and file.exists() and out.samefile(file):
                raise ZooError(f"The output would overwrite the input {file}. Choose another with -o.")
    is_in_run = (out.parent / RECORD).exists() or (out.parent / "model" / "model.json").exists()
    if is_in_run and out.name in (*EVALUATION_FILES, "sweep.csv", "sweep.png"):
        raise ZooError(f"{out} belongs to a run, and a run is never overwritten. Choose another with -o.")


@contextmanager
def _caught() -> Iterator[list[str]]:
    """The list holds the library's warnings once the block has ended."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=ZooWarning) as caught:
        yield notes
    notes += [str(warning.message) for warning in caught if warning.category is ZooWarning]
