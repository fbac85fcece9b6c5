import numpy as np
import pandas as pd

from zoo.settings import Stage
from zoo.tables.dependence import partial_dependence


def test_an_additive_model_gives_back_its_terms(train):
    x = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (80, 3)), columns=list("abc"))
    frame = x.assign(y=x["a"] ** 2 + 3 * x["b"] - x["c"])
    run = train(frame, "y", model={"name": "polynomial"}, stages={"train": Stage()})
    schema, before = run.dataset.schema, run.dataset.rows.numbers.clone()
    found = partial_dependence(run.predictor.model, schema, run.dataset.rows, schema.inputs[:2])
    a, b = np.meshgrid(*found.grids, indexing="ij")
    rest = found.values[..., 0] - a**2 - 3 * b  # the mean of -c over a sample of the rows
    assert np.ptp(rest) < 1e-9
    assert abs(rest.mean()) < 0.5
    assert run.dataset.rows.numbers.equal(before)
