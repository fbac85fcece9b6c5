"""What the report draws of the training, read back from the figures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import zoo
from zoo.tables.learning_plot import earlier_models

pytestmark = pytest.mark.usefixtures("quick_baselines")


@pytest.fixture
def moons():
    x, y = make_moons(80, noise=0.2, random_state=0)
    return pd.DataFrame(x, columns=["a", "b"]).assign(moon=np.where(y, "lower", "upper"))


@pytest.fixture
def drawn(blank_plots, monkeypatch, tmp_path):
    """Write a run's report, and return the page and the axes of each figure."""

    def drawn(run):
        figures = []
        monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure.axes))
        return run.report(tmp_path / "report.html").read_text("utf-8"), figures

    return drawn


def panels_titled(figures, start):
    (panels,) = [axes for axes in figures if axes[0].get_title().startswith(start)]
    return panels


def dots(axes):
    (scatter,) = [artist for artist in axes.collections if isinstance(artist, PathCollection)]
    return sorted(scatter.get_offsets().tolist())


def test_a_blend_shows_its_members_accuracy_and_boundary_over_training_rows_alone(moons, drawn, tmp_path):
    moons[60:].to_csv(test := tmp_path / "test.csv", index=False)
    settings = {"data.test_path": str(test), "members": 2, "stages.train.epochs": 12}
    run = zoo.train(moons[:60], "moon", settings=settings)
    page, figures = drawn(run)
    assert "The decision boundary as it was learnt" in page and "other part, rbf, is not drawn" in page

    curve, (_, accuracy) = run.curves["train"][0], figures[-1]
    assert accuracy.get_ylabel() == "accuracy"
    np.testing.assert_array_equal(accuracy.lines[0].get_ydata(), curve.train_score[:, 0])
    np.testing.assert_array_equal(accuracy.lines[1].get_ydata(), curve.validation_score[:, 0])

    panels = panels_titled(figures, "epoch")
    assert [panels[0].get_title(), panels[-1].get_title()] == ["epoch 1", f"epoch {curve.kept_epoch}"]
    np.testing.assert_allclose(dots(panels[0]), sorted(moons[["a", "b"]][:60].to_numpy().tolist()))


def test_an_earlier_model_is_the_one_that_shorter_training_gives(moons):
    def trained(epochs):
        settings = {"model": "classic", "eval.folds": 0, "stages.train.epochs": epochs}
        return zoo.train(moons, "moon", settings=settings)

    run, shorter = trained(5), trained(3)
    models, rows = dict(earlier_models(run.predictor.model, run.curves["train"][0])), run.dataset.rows
    assert list(models) == [1, 2, 3, 5]
    np.testing.assert_allclose(models[3].predict(rows), shorter.predictor.model.predict(rows))
    np.testing.assert_allclose(models[5].predict(rows), run.predictor.model.predict(rows))


def test_a_cascade_is_drawn_by_its_units(moons, drawn):
    settings = {"model": "cascade", "model.max_hidden": 1, "members": 1, "stages.train.validation": 0}
    run = zoo.train(moons, "moon", settings=settings | {"stages.train.patience": None, "eval.folds": 0})
    _, figures = drawn(run)
    assert [axes.get_title() for axes in panels_titled(figures, "0 units")] == [
        "0 units added",
        "1 unit added",
    ]
    assert figures[-1][0].lines[0].get_xdata().tolist() == [0, 1]


def test_a_closed_form_has_no_learning_to_show(moons, drawn):
    page, _ = drawn(zoo.train(moons, "moon", settings={"model": "knn", "eval.folds": 0}))
    assert "Fitted surface" in page and "Learning" not in page


def test_a_row_without_a_label_is_drawn_in_no_class(moons, drawn):
    moons.loc[30:, "moon"] = None
    settings = {"model": "mlp", "members": 1, "stages.train.epochs": 2, "eval.folds": 0}
    _, figures = drawn(zoo.train(moons, "moon", recipe="semi_supervised", settings=settings))
    (curve,), (surface,) = figures[:2]
    assert len(curve.lines[0].get_xdata()) == len(dots(surface)) == 30
    assert len(surface.lines[0].get_xdata()) == 50


def test_of_many_classes_the_commonest_confusions_are_drawn(drawn):
    classes = np.arange(22).repeat(6)
    frame = pd.DataFrame({"x": classes + np.random.default_rng(0).normal(0, 0.5, 132), "y": classes})
    frame["y"] = "c" + frame["y"].astype(str)
    run = zoo.train(frame, "y", settings={"model": "knn", "model.k": 1, "eval.folds": 2})
    bars = drawn(run)[1][1][0]
    held_out = run.assessment.held_out
    names = np.array(held_out.schema.labels)
    pairs = zip(names[held_out.classes], names[held_out.predicted_classes()], strict=True)
    counts = pd.Series([f"{a} → {b}" for a, b in pairs if a != b]).value_counts()
    widths = [bar.get_width() for bar in bars.patches]
    assert (
        widths
        == counts[:12].tolist()
        == counts[[text.get_text() for text in bars.get_yticklabels()]].tolist()
    )
