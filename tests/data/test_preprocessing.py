import numpy as np
import pytest
import torch
from sklearn import preprocessing as sk

from zoo.data.column import UNSEEN, Column
from zoo.data.preprocessing import Scaler, TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema

X = np.random.default_rng(0).lognormal(size=(30, 3))


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("standard", sk.scale(X) * np.sqrt(29 / 30)),  # the sample standard deviation, as in R
        ("min_max", sk.minmax_scale(X)),
        ("robust", sk.robust_scale(X)),
        ("root_sum_squares", sk.normalize(X, axis=0)),
        ("max_plus_one", X / (X.max(0) + 1)),
        ("none", X),
    ],
)
def test_scalings(scaling, expected):
    x = torch.tensor(X)
    np.testing.assert_allclose(Scaler([False] * 3).fit(x, scaling)(x), expected, atol=1e-12)
    logged = Scaler([True, False, True]).fit(x, scaling)
    np.testing.assert_allclose(logged.inverse(logged(x)), X)


def test_missing_values_take_the_training_median_and_constants_stay_zero():
    nan = torch.nan
    x = torch.tensor([[1, 0.1, nan], [2, 0.1, nan], [9, 0.1, nan], [nan, nan, nan]], dtype=torch.float64)
    scaler = Scaler([False] * 3).fit(x, "standard")
    assert scaler(x)[3, 0] == scaler(x)[1, 0]
    assert scaler(torch.tensor([[1.0, 500, 7]]))[0, 1:].tolist() == [0, 0]


def test_a_large_offset_loses_no_precision():
    x = 1.7e12 + torch.arange(5, dtype=torch.float64)[:, None]
    assert Scaler([False]).fit(x, "min_max")(x).float().flatten().tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_a_category_absent_from_the_training_rows_is_unseen():
    schema = Schema([Column("c", "category", levels=["a", "b", "c"])], [Column("y", "number")])
    codes = torch.tensor([[0], [2], [1], [UNSEEN], [3]])
    rows = Rows(torch.empty(5, 0), codes, torch.empty(5, 0))
    one_hot = TablePreprocessor(schema).fit(rows[:2], "standard")(rows.numbers, rows.categories)
    assert one_hot.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]]
