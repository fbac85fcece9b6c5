"""Telling a count, such as the number of claims, from classes that are numbered from 0."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

COUNT_WORDS = {"n", "nb", "nr", "num", "number", "count", "cnt", "qty", "quantity", "times", "total"}
COUNT_WORDS |= {"accidents", "children", "claims", "defects", "events", "goals", "kids", "orders", "visits"}
LABEL_WORDS = {
    "category",
    "class",
    "cluster",
    "code",
    "diagnosis",
    "digit",
    "grade",
    "group",
    "label",
    "level",
}
LABEL_WORDS |= {"rating", "severity", "stage", "stars", "state", "status", "type"}
MOST_UNSEEN = 3.5  # rows that a count's tail may promise beyond its largest value, although there are none
NOISE = 2.5  # standard errors


def is_count(name: str, values: np.ndarray, inputs: Iterable[np.ndarray]) -> bool:
    """Say whether a target of a few whole values is a count.

    A count starts at 0, and its frequencies fall away. So may those of imbalanced classes, and the name
    decides if it can. Otherwise a count has at least four values, thins out instead of stopping at a last
    class, and has no input that goes up and down along it.

    Args:
        name: The target's name.
        values: Its whole values, (rows,), with NaN where it has none.
        inputs: The columns of numbers beside it, each (rows,). They are read only if they are needed.
    """
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if distinct[:3].tolist() != [0, 1, 2] or distinct[-1] > 3 * len(distinct):
        return False
    frequencies = np.bincount(known.astype(int))
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if not _falls_away(frequencies) or LABEL_WORDS.intersection(words):
        return False
    if COUNT_WORDS.intersection(words) and name.lower() not in ("num", "number"):  # these may be labels
        return True
    has_open_tail = len(distinct) > 3 and _thins_out(frequencies)
    return has_open_tail and not any(_zigzags(column, values) for column in inputs)


def _falls_away(frequencies: np.ndarray) -> bool:
    """Say whether the values lean towards 0, and from their peak on get no commoner, beyond chance."""
    largest = len(frequencies) - 1
    tail = frequencies[1 + frequencies[1:].argmax() :]  # zeros may have a peak of their own
    has_bump = (np.diff(tail) > NOISE * np.sqrt(tail[1:] + tail[:-1])).any()
    places = np.repeat(np.arange(largest + 1), frequencies) / largest  # each row's, from 0 to 1
    leans = places.mean() < min(0.45, 0.5 - NOISE * places.std() / np.sqrt(len(places)))
    return bool(leans and frequencies[-1] <= frequencies.max() / 4 and not has_bump)


def _thins_out(frequencies: np.ndarray) -> bool:
    """Say whether the next larger value may be absent by chance, if the tail went on as a Poisson's does."""
    before, last = frequencies[-2:]
    ratio = min(1, last / max(before, 1)) * (1 - 1 / len(frequencies))
    return bool(last * ratio <= MOST_UNSEEN)


def _zigzags(column: np.ndarray, values: np.ndarray) -> bool:
    """Say whether an input's mean clearly both rises and falls as the target's value grows."""
    ranks = pd.Series(column).rank()
    if not ranks.std() > 0:
        return False
    by_value = (ranks / ranks.std()).groupby(values).agg(["mean", "count"]).query("count > 0")
    margins = 0.1 + 0.8 * NOISE / np.sqrt(by_value["count"])
    low, high = by_value["mean"] - margins, by_value["mean"] + margins
    return bool((low > high.cummin()).any() and (high < low.cummax()).any())
