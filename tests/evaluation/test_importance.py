import numpy as np
import pytest
import torch

from zoo.data.column import Column
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.evaluation.importance import _sensitivities, permutation_importance

N_ROWS, N_NUMBERS = 400, 40
SCHEMA = Schema(
    [Column("colour", "category", levels=["a", "b"]), *(Column(f"x{i}", "number") for i in range(N_NUMBERS))],
    [Column("y", "number")],
)
WEIGHTS = np.r_[np.full(N_NUMBERS - 3, 0.05), 1, 2, 10]


class Linear:
    affordable_rows = 100_000

    def predict(self, rows):
        return (rows.numbers.numpy() @ WEIGHTS + 3 * rows.categories.numpy()[:, 0])[:, None]


@pytest.fixture
def rows():
    numbers = torch.randn(N_ROWS, N_NUMBERS).double()
    numbers[:, -1] = torch.arange(N_ROWS) < N_ROWS / 50  # a rare flag, which most rows would not show
    rows = Rows(numbers, torch.arange(N_ROWS)[:, None] % 2, torch.zeros(N_ROWS, 1))
    rows.targets = torch.from_numpy(Linear().predict(rows))
    return rows


def test_an_exact_linear_model_loses_each_weight_times_the_spread_of_two_draws(rows):
    importance = permutation_importance(SCHEMA, rows, [(Linear(), np.arange(N_ROWS))])
    expected = 2**0.5 * np.r_[3 * 0.5, WEIGHTS * rows.numbers.std(0).numpy()]
    assert [importance[column.name] for column in SCHEMA.inputs] == pytest.approx(expected, rel=0.15)


def test_a_few_probes_give_the_mean_move_over_all_pairs_of_rows(rows):
    cells = np.column_stack([3 * rows.categories, rows.numbers.numpy() * WEIGHTS])
    expected = np.abs(cells[:, None] - cells).mean((0, 1))
    assert _sensitivities(SCHEMA, rows, [(Linear(), np.arange(N_ROWS))]) == pytest.approx(expected, rel=0.3)


def test_of_very_many_inputs_the_shortlist_holds_the_important_ones(rows, monkeypatch):
    monkeypatch.setattr("zoo.evaluation.importance.MANY_INPUTS", 10)
    monkeypatch.setattr("zoo.evaluation.importance.SHORTLIST", 4)
    importance = permutation_importance(SCHEMA, rows, [(Linear(), np.arange(N_ROWS))])
    assert set(importance) == {"colour", "x37", "x38", "x39"}
