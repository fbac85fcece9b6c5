"""Choosing the columns of a table that reach its model as scores: text, and categories of many levels."""

from zoo.data.preprocessing import MOST_LEVELS
from zoo.data.rows import Rows
from zoo.data.schema import Schema

COMMON, MOST_COMMON = 100, 50  # the rows from which a level is one-hot too, and the most such levels
MOST_SCORES = 200  # of one column; more outputs than these are mixed
MOST_VALUES = 30_000_000  # scores of all the rows or levels, in all the columns


def give_scores(schema: Schema, rows: Rows) -> None:
    """Give a score for each output to the columns of text, and to the categories of too many levels."""
    categories = [column for column in schema.categories if len(column.levels) > MOST_LEVELS]
    columns = [*categories, *schema.texts]
    n_outputs = len(schema.labels) if len(schema.labels) > 2 else len(schema.targets)
    for column in columns:
        column.n_scores = max(1, min(n_outputs, MOST_SCORES, MOST_VALUES // (len(rows) * len(columns))))
    for column in categories:
        counts = rows.categories[:, schema.places(column)].unique(return_counts=True)[1]
        column.n_common = int((counts >= COMMON).sum().clamp(1, MOST_COMMON))


def notes_on_many_levels(schema: Schema) -> list[str]:
    """Say what becomes of each category that has too many levels to be one-hot."""
    return [
        f"Column {column.name!r} has {len(column.levels):,} categories; "
        + ("each gets an effect of its own." if column.n_scores else f"the {MOST_LEVELS} commonest are used.")
        for column in schema.categories
        if len(column.levels) > MOST_LEVELS
    ]
