import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import zoo
from recipes.config import compose
from zoo._utils.config_files import ConfigFiles
from zoo.config import load_settings
from zoo.errors import ZooError, ZooWarning
from zoo.estimators import ZooClassifier, ZooRegressor, ZooTransformer

pytestmark = pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
SMALL = {
    "hidden_sizes": (8,),
    "epochs": 6,
    "settings": {"stages.train.validation": 0, "stages.train.optimizer.lr": 0.1},
}


@parametrize_with_checks(
    [
        ZooClassifier(members=1, **SMALL),
        # It keeps its validation rows. Without any, its intervals would take further fits.
        ZooRegressor(members=1, **SMALL | {"settings": {"stages.train.optimizer.lr": 0.1}}),
        ZooTransformer(**SMALL),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", sorted(set(ConfigFiles().options("model")) - {"own", "forecaster"}))
def test_they_have_the_command_lines_defaults(model):
    assert load_settings(changes={"model": model, "seed": 3}) == compose([f"model={model}", "seed=3"])


def test_a_raw_frame_gives_what_the_pipeline_gives(homes, train, tmp_path):
    x, y = homes.drop(columns="price").set_axis(homes.index[::-1]), homes["price"]
    model = ZooRegressor("linear", epochs=30).fit(x, y)
    settings = compose(["model=linear", "stages.train.epochs=30"])
    expected = train(
        homes, "price", model=settings.model, stages=settings.stages, members=1
    ).predictor.predict(homes)
    np.testing.assert_allclose(model.predict(x.iloc[:, ::-1]), expected["prediction"], rtol=1e-5)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(zoo.load(tmp_path / "model").predict(homes)["prediction"], model.predict(x))
    with pytest.warns(ZooWarning, match="Likely leak: 'price'"):
        model.fit(homes, y)


def test_probabilities_follow_classes_whatever_our_own_order(homes):
    y = pd.cut(homes["area"], 3, labels=["10", "9", "B"]).astype(str)
    model = ZooClassifier("knn").fit(homes[["area"]], y)
    assert (model.predict(homes) == y).mean() > 0.9
    with pytest.raises(ZooError, match="read as missing"):
        model.fit(homes[["area"]], y.replace("B", "NA"))


def test_codes_feed_a_pipeline_in_a_grid_search(homes):
    steps = make_pipeline(ZooTransformer(epochs=60).set_output(transform="pandas"), Ridge())
    grid = {"zootransformer__hidden_sizes": [(1,), (6,)]}
    search = GridSearchCV(steps, grid, cv=2).fit(homes[["area", "age", "colour"]], homes["price"])
    assert search.best_params_ == {"zootransformer__hidden_sizes": (6,)}
    assert search.best_score_ > 0.9
    assert ZooTransformer("rbm", hidden_sizes=3, epochs=2).fit_transform(homes).shape == (120, 3)


def test_a_model_that_would_ignore_y_is_refused(homes):
    with pytest.raises(ZooError, match="ZooTransformer"):
        ZooRegressor("rbm").fit(homes[["area"]], homes["price"])


def test_sample_weight_gives_weighted_least_squares(homes):
    x, y, weights = homes[["area"]], homes["price"], (homes["area"] ** 4).rename("size")
    model = ZooRegressor("polynomial", settings={"model.degree": 1}).fit(x, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(x), LinearRegression().fit(x, y, weights).predict(x))
    assert model.predictor_.schema.weight == "size"
    with pytest.raises(ZooError, match=r"'sample_weight' has '-1\.0' in row 2"):
        model.fit(x, y, sample_weight=weights.mask(homes.index == 2, -1))
    with pytest.raises(ZooError, match="Give one of them"):
        model.set_params(settings={"data.weight": "area"}).fit(x, y, sample_weight=weights)


def test_equal_weights_are_no_weights_and_a_class_of_weight_zero_is_none(homes):
    x, y = homes[["area", "age"]], np.arange(120) % 3
    model = ZooClassifier(members=1, **SMALL)
    expected = model.fit(x[y < 2], y[y < 2]).predict_proba(x)
    np.testing.assert_allclose(model.fit(x, y, sample_weight=7 * (y < 2)).predict_proba(x), expected)


def test_a_classifier_keeps_classes_that_look_like_counts(homes):
    y = np.repeat(range(5), [60, 36, 17, 5, 2])
    assert ZooClassifier("knn").fit(homes[["area"]], y).predict_proba(homes).shape == (120, 5)


def test_a_very_wide_sparse_matrix_gives_what_its_used_columns_give(monkeypatch):
    monkeypatch.setattr("zoo.io.sparse.CELLS_AT_ONCE", 50)
    rng = np.random.default_rng(0)
    x, y = rng.random((40, 3)).round(1), rng.random(40)
    wide = sparse.csr_matrix(x) @ sparse.csr_matrix(([1, 1, 1], ([0, 1, 2], [5, 70_000, 2**20 - 1])))
    model = ZooRegressor("polynomial")
    np.testing.assert_allclose(model.fit(wide, y).predict(wide.tocoo()), model.fit(x, y).predict(x))


def test_a_sparse_matrix_that_would_fill_the_memory_is_refused():
    with pytest.raises(ZooError, match=r"50,000 columns that are not all zero.*TruncatedSVD"):
        ZooRegressor().fit(sparse.eye_array(50_000), np.arange(50_000))
