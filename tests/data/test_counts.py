"""Which targets of a few whole values are counts, and which are classes."""

import numpy as np
import pandas as pd
import pytest

from zoo.data.inference import infer_schema
from zoo.io.table import Table
from zoo.prepare import prepare
from zoo.settings import Data, Evaluation, Settings, Stage

POISSON = [368, 368, 184, 61, 15, 3, 1]


def table_of(frequencies, name="y", start=0):
    values = start + np.repeat(np.arange(len(frequencies)), frequencies)
    return pd.DataFrame({"x": values + np.random.default_rng(0).normal(size=len(values)), name: values})


def is_number(frame, known=None, **data):
    return not infer_schema(Table(frame), Data(target=frame.columns[-1], **data), {}, known).schema.labels


@pytest.mark.parametrize(
    ("frequencies", "name"),
    [
        (POISSON, "y"),
        ([135, 271, 271, 180, 90, 36, 12, 4, 1], "y"),  # its peak is not at 0
        ([570, 90, 115, 105, 70, 32, 13, 4], "y"),  # with more zeros than the others foretell
        ([900, 80, 12, 3, 0, 0, 1], "y"),
        ([820, 164, 16], "claims"),
        ([500, 250, 150, 60, 40], "NumKids"),  # the last value stands for 4 or more
    ],
)
def test_counts_are_numbers(frequencies, name):
    assert is_number(table_of(frequencies, name))


@pytest.mark.parametrize(
    ("frequencies", "name", "start"),
    [
        ([98, 113, 99, 101, 97, 90, 99, 104, 97, 99], "y", 0),
        ([9, 8, 7, 5, 6, 7, 5, 6, 5, 2], "y", 0),  # digits that fall by chance
        ([950, 50], "claims", 0),
        ([800, 150, 50], "y", 0),
        ([90, 8, 2], "y", 0),
        ([600, 250, 100, 50], "y", 0),  # a count would have gone on to 4
        ([50, 200, 500, 200, 50], "y", 0),
        ([30, 50, 100, 200, 300, 320], "y", 0),
        (POISSON, "y", 1),
        (POISSON, "Severity", 0),
        (POISSON, "claims_class", 0),
    ],
)
def test_labels_and_ratings_are_classes(frequencies, name, start):
    assert not is_number(table_of(frequencies, name, start))


def test_an_input_that_goes_up_and_down_along_the_target_shows_classes():
    frame = table_of(POISSON)
    assert not is_number(frame.assign(x=frame["x"] - 3 * (frame["y"] == 1)))


def test_the_guess_is_told_and_gives_way_to_the_settings_and_to_a_source_model():
    frame, data = table_of(POISSON), Data(target="y")
    assert "looks like a count" in prepare(Settings(data=data), frame).notes[0]
    assert not is_number(frame, categorical=["y"])
    classifier = prepare(Settings(data=Data(target="y", task="classification")), frame).schema
    assert classifier.labels == list(range(7))
    assert not is_number(frame, known=classifier)
    for for_classes in (
        {"eval": Evaluation(metric="accuracy")},
        {"stages": {"train": Stage(class_weight="balanced")}},
        {"model": {"name": "perceptron"}},
    ):
        assert prepare(Settings(data=data, **for_classes), frame).schema.labels
