"""Models of each released format, with their answers. Never change those files: users hold their like."""

from pathlib import Path

import pandas as pd
import pytest

import zoo
from zoo.models import MODELS
from zoo.predictor.storage import FORMAT

HERE = Path(__file__).parent
SAVED = sorted(file.parent for file in HERE.glob("*/*/model.json"))


def answers(folder):
    model = zoo.load(folder)
    if model.saved_kind == "simulated":
        return model.forecast(pd.DataFrame({"y": [5 + t % 4 + t % 7 / 3 for t in range(30)]}), 4, season=4)
    if model.kind == "series":
        return model.layout.spelled(model.forecast(horizon=4))
    data = folder.parent / ("scans" if model.kind == "images" else "rows.csv")
    if model.saved_kind == "restoration":
        return pd.DataFrame(model.reconstruct(data)[:, 0, 2]).add_prefix("shade_")
    if not model.schema.targets:
        return model.encode(data)
    scored = model.evaluate(data).held_out.predicted
    baselines = {f"{who}_mean": scored[who][:, 0].mean() for who in model.baselines}
    return model.predict(data).assign(**baselines)


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
@pytest.mark.parametrize("folder", SAVED, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_it_loads_and_answers_as_it_did(folder):
    expected = pd.read_csv(folder / "answers.csv")
    pd.testing.assert_frame_equal(answers(folder), expected, check_dtype=False, rtol=1e-4, atol=1e-5)


def test_the_current_format_has_every_architecture():
    assert {
        zoo.load(folder).architecture["name"] for folder in SAVED if folder.parent.name == str(FORMAT)
    } == set(MODELS)
