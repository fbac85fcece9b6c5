"""From what a network gives back to rows in the user's own units, labels and column names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo.data.column import Column
from zoo.data.matching import match_columns
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.io.cells import TRUTH, find_column, match_key
from zoo.io.clock import DAY
from zoo.io.dates import date_features, utc_offsets
from zoo.io.numbers import is_numeric
from zoo.io.table import Table
from zoo.predictor.unsupervised_model import UnsupervisedModel

DIGITS = 6  # that a number keeps of its column's range; the rest is the rounding of float32
ROUNDS = 10  # of guessing a row's blanks from its last reconstruction


def sampled_rows(inputs: TablePreprocessor, schema: Schema, x: Tensor) -> pd.DataFrame:
    """Turn drawn inputs (rows, width) into a table, which has blanks where they were drawn."""
    values = _values(inputs, schema, x, is_drawn=True)
    cells = {
        column.name: _cells(column, _rounded(column, values[column.name])) for column in _decodable(schema)
    }
    return pd.DataFrame(cells).convert_dtypes()  # whole numbers stay whole


def decoded_rows(inputs: TablePreprocessor, schema: Schema, x: Tensor, given: pd.DataFrame) -> pd.DataFrame:
    """Return the `given` rows with the outputs `x` (rows, width) as the model's columns, new or replaced."""
    frame, values = given.reset_index(drop=True), _values(inputs, schema, x)
    known = {column.name for column in schema.inputs}
    for column in _decodable(schema):
        free = [name for name in given.columns if name == column.name or name not in known]
        name = find_column(column.name, free) or column.name
        frame[name] = _typed_like(
            frame.get(name), column, _cells(column, _rounded(column, values[column.name]))
        )
    return frame


def filled_rows(model: UnsupervisedModel, schema: Schema, table: Table, rows: Rows) -> pd.DataFrame:
    """Return the table, whose examples are `rows`, with the model's guess in each blank cell of an input.

    A network that is shown a blank gives back much what stood in for it, the median. So each guess is put in
    its cell, and the row is reconstructed again, until the other cells have had their say.
    """
    assert isinstance(model.inputs, TablePreprocessor)
    columns, names = _decodable(schema), match_columns(schema.inputs, table)
    blanks = {column.name: _is_blank(schema, column, rows) for column in columns}
    guessed = replace(rows, numbers=rows.numbers.clone(), categories=rows.categories.clone())
    for _ in range(ROUNDS):
        guesses = _values(model.inputs, schema, model.reconstruct(guessed))
        for column in columns:
            if not column.levels:  # a guess that feeds on itself must not run away
                guesses[column.name] = guesses[column.name].clip(column.low, column.high)
            _put(guessed, schema, column, blanks[column.name], guesses[column.name])

    frame = table.frame.reset_index(drop=True)
    for column in columns:
        name, is_blank = names[column.name], blanks[column.name]
        guess, is_text = _rounded(column, guesses[column.name]), frame[name].dtype.kind == "O"
        if column.kind in ("number", "date") and (is_text or is_blank.any()):
            frame[name] = _respelled(column, frame[name], column.read(table, name), is_blank, guess)
        elif is_blank.any():
            cells = _typed_like(frame[name], column, _cells(column, guess))
            frame[name] = frame[name].astype(object).mask(is_blank, cells).infer_objects()
    return frame


def _respelled(
    column: Column, given: pd.Series, known: np.ndarray, is_blank: np.ndarray, guess: np.ndarray
) -> pd.Series:
    """Write known values as the guesses are, so that a file has one decimal mark and one kind of date.

    A cell stays as it was given if it would lose digits, a fraction of a second or its offset from UTC.
    """
    cells = _cells(column, np.where(is_blank, guess, known))
    if column.kind == "date":
        seconds = known * DAY
        would_lose = (np.abs(seconds - seconds.round()) > 1e-5) | ~np.isnan(utc_offsets(given))
    else:
        would_lose = np.abs(known) >= 2**53
    is_kept = would_lose & ~is_blank
    return cells.astype(object).mask(is_kept, given.astype(object)) if is_kept.any() else cells


def _decodable(schema: Schema) -> list[Column]:
    """Return the inputs that a network can give back. Text reaches it only as scores."""
    return [column for column in schema.inputs if column.kind != "text"]


def _values(
    inputs: TablePreprocessor, schema: Schema, x: Tensor, is_drawn: bool = False
) -> dict[str, np.ndarray]:
    """Undo the preprocessing of `x` (rows, width), and return each column as `Column.read` gives it.

    A category is its largest input. Only rows that are drawn have blanks, and ties that chance breaks.
    """
    n_numbers, n_flags = len(schema.numeric), len(inputs.flagged)
    numbers, flags, one_hot = x.double().tensor_split([n_numbers, n_numbers + n_flags], 1)
    numbers, one_hot = inputs.scaler.inverse(numbers), one_hot[:, : len(inputs.owner)]
    if is_drawn:
        numbers[:, inputs.flagged] = numbers[:, inputs.flagged].masked_fill(flags > 0.5, torch.nan)
    values = {}
    for column in _decodable(schema):
        if column.kind == "category":
            is_of_column = inputs.owner == schema.categories.index(column)
            level, scores = inputs.level[is_of_column], one_hot[:, is_of_column]
            is_barred = level < 0
            if is_drawn:
                scores = scores + 1e-6 * torch.rand_like(scores)
            elif not _is_tick_box(column):
                is_barred |= level == len(column.levels)
            values[column.name] = level[scores.masked_fill(is_barred, -torch.inf).argmax(1)].numpy()
        else:
            values[column.name] = _possible(column, numbers[:, schema.numeric.index(column)].numpy())
    return values


def _possible(column: Column, values: np.ndarray) -> np.ndarray:
    """Move each value to the nearest that the column could hold."""
    if column.kind == "ordered":
        return values.round().clip(0, len(column.levels) - 1)
    if column.kind == "number":
        return values.clip(0 if column.low >= 0 else -np.inf, np.inf)
    margin = column.high - column.low if column.kind == "date" else 0
    return values.clip(column.low - margin, column.high + margin)


def _rounded(column: Column, values: np.ndarray) -> np.ndarray:
    """Drop the digits that mean nothing: the last of a number, and the hours of a column of whole days."""
    if column.kind == "date" and not (column.low % 1 or column.high % 1 or "day" in column.cycles):
        return values.round()
    if column.kind != "number" or column.high == column.low:
        return values
    scale = column.low if column.log else column.high - column.low
    return values.round(DIGITS - 1 - int(np.floor(np.log10(scale))))


def _cells(column: Column, values: np.ndarray) -> pd.Series:
    """Write values as the user would: the reverse of `Column.read`."""
    cells = pd.Series(values)
    if column.levels:
        return cells.map(dict(enumerate(column.levels)))
    if column.kind in ("time", "duration"):
        return cells.map(column.spell, na_action="ignore")
    return pd.to_datetime((cells * DAY).round(), unit="s") if column.kind == "date" else cells


def _typed_like(given: pd.Series | None, column: Column, cells: pd.Series) -> pd.Series:
    """Labels are saved as text. Give them back as numbers or booleans, if the user's column holds those."""
    if given is None or not column.levels:
        return cells
    truths = {level: TRUTH.get(match_key(level)) for level in column.levels}
    if pd.api.types.infer_dtype(given) == "boolean" and None not in truths.values():
        return cells.map(truths)
    are_numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce").notna().all()
    return pd.to_numeric(cells) if is_numeric(given) and are_numbers else cells


def _is_tick_box(column: Column) -> bool:
    """In a column that is only ever ticked or left blank, a blank is an answer."""
    return column.kind == "category" and len(column.levels) == 1 and column.has_missing


def _is_blank(schema: Schema, column: Column, rows: Rows) -> np.ndarray:
    if column.kind != "category":
        return rows.numbers[:, schema.numeric.index(column)].isnan().numpy()
    is_blank = rows.categories[:, schema.categories.index(column)] == len(column.levels)
    return is_blank.numpy() & (not _is_tick_box(column))


def _put(rows: Rows, schema: Schema, column: Column, is_blank: np.ndarray, values: np.ndarray) -> None:
    """Write a column's values into the rows where it is blank."""
    if column.kind == "category":
        rows.categories[is_blank, schema.categories.index(column)] = torch.from_numpy(values[is_blank])
        return
    for i, feature in enumerate(date_features(values[is_blank], column.cycles)):
        rows.numbers[is_blank, schema.numeric.index(column) + i] = torch.from_numpy(feature)
