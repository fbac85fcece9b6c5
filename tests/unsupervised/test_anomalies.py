import numpy as np
import pandas as pd
import pytest

import zoo

RNG = np.random.default_rng(0)
SHARED = RNG.normal(size=200)
NORMAL = pd.DataFrame({name: SHARED + RNG.normal(0, 0.3, 200) for name in "abc"}).assign(
    kind=RNG.choice(["x", "y", "z"], 200), faults=0, status="ok"
)
CHANGES = [{"kind": "new"}, {"faults": 50}, {"status": "down"}, {"a": 15}, {"a": 9999}, {"a": -1e30}]

pytestmark = pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")


@pytest.fixture(scope="module", params=["clean", "with a typo"])
def encoder(request, tmp_path_factory):
    frame, folder = NORMAL.copy(), tmp_path_factory.mktemp("autoencoder")
    if request.param != "clean":
        frame.loc[7, "a"] = 9999
    settings = {"eval.folds": 0, "stages.train.epochs": 40}
    zoo.train(frame, recipe="autoencoder", settings=settings).predictor.save(folder)
    return zoo.load(folder)


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_a_row_unlike_any_in_training_has_a_high_error(encoder, change):
    usual = encoder.encode(NORMAL)["reconstruction_error"]
    assert encoder.encode(NORMAL[:5].assign(**change))["reconstruction_error"].min() > 3 * usual.max()


def test_an_exported_model_agrees(encoder, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    encoder.export(tmp_path / "model.onnx")
    new = pd.concat([NORMAL[:1].assign(**change) for change in [{}, *CHANGES]], ignore_index=True)
    rows = encoder.reader.examples(new, labelled=False).rows
    inputs = {"numbers": rows.numbers.numpy(), "codes": rows.categories.numpy()}
    _, errors = runtime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)
    np.testing.assert_allclose(errors, encoder.encode(new)["reconstruction_error"], rtol=1e-3)
