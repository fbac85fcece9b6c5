"""Finding inputs that give the target away, and so would make the scores meaningless."""

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from zoo.data.rows import Rows
from zoo.data.schema import Column, Schema

COPY = 0.98  # the share of the target's variation that one input must explain to be named


def likely_leaks(rows: Rows, schema: Schema) -> list[str]:
    """Return a warning for each input column that almost copies a target."""
    warnings = []
    for column in schema.inputs:
        if column.kind == "category":
            values = rows.categories[:, schema.categories.index(column)]
        else:
            values = rows.numbers[:, schema.numeric.index(column)]
        for target, observed in zip(schema.targets, rows.targets.T, strict=True):
            pairs = pd.DataFrame({"x": values.numpy(), "y": observed.numpy()}).dropna()
            if len(pairs) >= max(10, len(rows) / 2) and _explained_share(pairs, column, target) >= COPY:
                warnings.append(
                    f"Likely leak: {column.name!r} all but copies the target {target.name!r}. If it is not "
                    "known at the time of prediction, the scores mean nothing: leave it out with data.drop."
                )
    return warnings


def _explained_share(pairs: pd.DataFrame, column: Column, target: Column) -> float:
    """Return how much of the target `pairs["y"]` the input `pairs["x"]` alone explains, from 0 to 1.

    For a numeric target this is a share of its variance. For classes it is the share of the mistakes of
    always guessing the commonest class that the input avoids.
    """
    x, y = pairs["x"], pairs["y"]
    if min(x.nunique(), y.nunique()) < 2:
        return 0.0
    if column.kind != "category" and not target.levels:
        return max(x.corr(y) ** 2, x.rank().corr(y.rank()) ** 2)
    if column.kind == "category" and x.nunique() > len(x) / 4:
        return 0.0  # so many levels would explain noise too
    if not target.levels:
        return 1 - (y - y.groupby(x).transform("mean")).var() / y.var()
    if column.kind == "category":
        n_correct = pd.crosstab(x, y).max(axis=1).sum()
    else:  # one range of x for each class
        tree = DecisionTreeClassifier(max_leaf_nodes=y.nunique()).fit(x.rank().to_frame(), y)
        n_correct = (tree.predict(x.rank().to_frame()) == y).sum()
    return 1 - (len(y) - n_correct) / (len(y) - y.value_counts().max())
