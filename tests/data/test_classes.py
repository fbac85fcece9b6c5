import numpy as np
import pandas as pd
import pytest

from zoo.data.classes import rare_class_indices
from zoo.data.inference import infer_targets
from zoo.io.table import Table
from zoo.settings import Data


def positive_label(frame, known=None, **data):
    schema = infer_targets(Table(frame), Data(target="y", **data), known).schema
    return schema.labels[schema.positive]


def labelled(counts):
    return pd.DataFrame({"y": [label for label, count in counts.items() for _ in range(count)]})


@pytest.mark.parametrize(
    ("counts", "positive"),
    [
        ({"fraud": 5, "ok": 95}, "fraud"),
        ({"ham": 80, "spam": 20}, "spam"),
        ({"F": 70, "M": 30}, "M"),
        ({"F": 30, "M": 70}, "F"),
        ({1: 10, 2: 90}, 1),
        ({"cat": 48, "dog": 52}, "dog"),
        ({"cat": 52, "dog": 48}, "dog"),
        ({0: 5, 1: 95}, 1),
        ({-1: 5, 1: 95}, 1),
        ({False: 5, True: 95}, True),
        ({"No": 5, "Yes": 95}, "Yes"),
        ({"f": 5, "t": 95}, "t"),
        ({"ja": 95, "nein": 5}, "ja"),
        ({"churn": 50, "no churn": 50}, "churn"),
        ({"no-show": 10, "show": 90}, "no-show"),
        ({"tested_negative": 5, "tested_positive": 95}, "tested_positive"),
        ({"normal": 5, "odd": 95}, "normal"),
    ],
)
def test_the_rarer_class_is_positive_unless_one_label_says_no(counts, positive):
    assert positive_label(labelled(counts)) == positive


def test_the_user_and_a_source_model_outrank_the_counts():
    assert positive_label(labelled({"fraud": 5, "ok": 95}), positive="ok") == "ok"
    source = infer_targets(Table(labelled({"fraud": 5, "ok": 95})), Data(target="y")).schema
    assert positive_label(labelled({"fraud": 95, "ok": 5}), source) == "fraud"


def test_whole_sequences_are_counted_and_not_their_rows():
    frame = labelled({"fall": 60, "walk": 40}).assign(clip=np.r_[np.arange(60) // 30, 2 + np.arange(40) // 4])
    assert positive_label(frame, kind="sequences", id="clip") == "fall"


def test_a_class_is_rare_beside_an_even_share():
    assert rare_class_indices(np.repeat([0, 1], [86, 14]), 2) == [1]
    assert rare_class_indices(np.repeat([0, 1], [80, 20]), 2) == []
    assert rare_class_indices(np.repeat(np.arange(50), 4), 51) == []
    assert rare_class_indices(np.repeat([0, 1, 2, 3], [5, 50, 2, 43]), 4) == [2, 0]
