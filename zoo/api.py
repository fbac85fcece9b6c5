"""`zoo.train`: the command line's run as one Python call."""

import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from zoo import pipeline
from zoo.config import load_settings, to_yaml
from zoo.errors import ZooError, ZooWarning
from zoo.io.files import write_text
from zoo.prepare import pose
from zoo.report.progress import READING, progress_bar
from zoo.run import Run
from zoo.training.context import RunContext


def train(
    data: pd.DataFrame | pd.Series | str | Path | None = None,
    target: str | Sequence[str] | None = None,
    *,
    recipe: str | Path = "table",
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
) -> Run:
    """Train a model and score it beside baselines, as `zoo train` does.

    Args:
        data: A data frame, or the path of a table or of a folder of images. Leave it out for a recipe that
            brings its own. For `recipe="series"` it may be a pandas series, with dates as its index.
        target: The column to predict, or several. Images take their classes from their folders.
        recipe: A name from `zoo list`, or the path of a YAML file.
        settings: Any other keys of the command line, such as `{"model": "knn", "eval.folds": 10}`.
        out: A new run folder for the model, the scores and the report. Without it, nothing is written.

    Returns:
        The `Run`, with `scores`, `verdict`, `predictor` and `report`.

    Example:
        >>> run = zoo.train(frame, target="price", settings={"stages.train.epochs": 50})
        >>> run.verdict
    """
    if isinstance(data, pd.Series):
        target = target or str(data.name or "value")
        data = data.to_frame(str(target))
    is_path = isinstance(data, str | Path)
    if not (data is None or is_path or isinstance(data, pd.DataFrame)):
        raise ZooError(f"The data must be a pandas data frame or a path; got {type(data).__name__}.")
    given = {"data.path": data if is_path else None, "data.target": _column_names(target), "out": out}
    changes = {**(settings or {}), **{key: value for key, value in given.items() if value is not None}}
    with progress_bar(activity=READING) as progress:
        problem = pose(load_settings(recipe, changes), None if is_path else data)
        _warn(problem.dataset.warnings)
        with _run_folder(problem.settings.out) as folder:
            run = pipeline.solve(problem, RunContext(progress, folder, keeps_checkpoints=False))
            run = replace(run, command=_call(data, target, recipe, settings))
            if folder:
                write_text(folder / "config.yaml", to_yaml(run.settings))
                run.write(folder, progress)
    _warn(run.warnings)
    return run


def _column_names(target: object) -> str | list[str] | None:
    """Return the target as text, since a frame's columns may be numbers."""
    if target is None or isinstance(target, str):
        return target
    if isinstance(target, pd.Series | pd.DataFrame):
        raise ZooError("The target is the name of a column of the data. Put its values into the frame.")
    return [str(name) for name in target] if isinstance(target, Sequence | pd.Index) else str(target)


@contextmanager
def _run_folder(out: str | None) -> Iterator[Path | None]:
    """Make the folder, if one is named. If training does not end in a model, its logs are removed again."""
    if not out:
        yield None
        return
    folder = Path(out).expanduser()
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise ZooError(
            f"{folder} already exists and is not empty, and a run is never overwritten. Choose another out."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    except BaseException:
        if not (folder / "model").exists():
            shutil.rmtree(folder / "logs", ignore_errors=True)
        raise


def _call(data: object, target: object, recipe: str | Path, settings: Mapping[str, Any] | None) -> str:
    """Write the call that repeats the run. It leaves out `out`, which is taken once it has run."""
    words = [] if data is None else [repr(str(data)) if isinstance(data, str | Path) else "frame"]
    arguments = {"target": target, "recipe": str(recipe), "settings": settings or None}
    words += [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
    return f"zoo.train({', '.join(words)})"


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, ZooWarning, stacklevel=3)
