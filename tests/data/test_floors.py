import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.data.floors import has_floor
from zoo.errors import ZooError

RNG = np.random.default_rng(0)
COSTS = pd.DataFrame({"size": RNG.normal(size=300)}).assign(
    cost=lambda f: np.exp(5 + f["size"] + RNG.normal(0, 0.5, 300))
)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (COSTS["cost"].to_numpy(), True),
        (RNG.poisson(2, 300), True),
        (RNG.uniform(0, 100, 300), True),
        (RNG.normal(15, 4, 300).clip(1), False),
        (RNG.uniform(4, 25, 300), False),
    ],
)
def test_costs_and_counts_have_a_floor_and_temperatures_have_none(values, expected):
    assert has_floor(values) == expected


def test_no_model_predicts_a_negative_cost(train, tmp_path):
    run = train(COSTS, "cost", eval={"folds": 3})
    assert all(predicted.min() >= 0 for predicted in run.assessment.held_out.predicted.values())
    run.predictor.save(tmp_path / "model")
    saved = zoo.load(tmp_path / "model")
    assert saved.predict(COSTS)["prediction"].min() >= 0
    assert saved.evaluate(COSTS.assign(cost=COSTS["cost"] + 1)).held_out.predicted["linear"].min() == 0


def test_the_setting_overrides_it(train):
    run = train(COSTS, "cost", data={"non_negative": False}, eval={"folds": 3})
    assert run.assessment.held_out.predicted["linear"].min() < 0
    with pytest.raises(ZooError, match="'size' goes down to"):
        train(COSTS, "size", data={"non_negative": True})


def test_an_exported_model_keeps_the_floor_and_the_limits(train, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    predictor = train(COSTS, "cost", model={"name": "linear"}).predictor
    predictor.export(tmp_path / "model.onnx")
    sizes = np.array([[-3.0], [9999], [1e9], [np.nan]])
    (predicted,) = runtime.InferenceSession(tmp_path / "model.onnx").run(None, {"numbers": sizes})
    assert predicted[0, 0] == 0
    assert predicted[1, 0] == predicted[2, 0] > predicted[3, 0] > 0
