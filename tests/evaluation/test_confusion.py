import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, roc_curve

from zoo.evaluation.confusion import confusion_statistics
from zoo.evaluation.metrics import ClassMetrics


def test_carets_figures():
    ours = confusion_statistics(np.array([[52.0, 4], [5, 81]]), ["first", "second"], positive=0)
    assert list(ours["accuracy"].values()) == pytest.approx([0.9366, 0.8831, 0.9706], abs=5e-5)
    overall = {"no_information_rate": 0.5986, "kappa": 0.8677, "mcnemar_p": 1}
    assert {name: ours[name] for name in overall} == pytest.approx(overall, abs=5e-5)
    rates = {
        "sensitivity": 0.9123,
        "specificity": 0.9529,
        "ppv": 0.9286,
        "npv": 0.9419,
        "balanced_accuracy": 0.9326,
    }
    assert {name: ours["by_class"]["first"][name] for name in rates} == pytest.approx(rates, abs=5e-5)


def test_p_values_and_kappa_against_other_libraries():
    table = np.array([[30.0, 14], [5, 21]])
    ours = confusion_statistics(table, ["a", "b"], positive=1)
    luck = stats.binomtest(51, 70, 0.5, alternative="greater").pvalue
    assert ours["p_accuracy_above_no_information"] == pytest.approx(luck)
    assert ours["mcnemar_p"] == pytest.approx(stats.chi2.sf((14 - 5 - 1) ** 2 / 19, 1))
    assert ours["kappa"] == pytest.approx(
        cohen_kappa_score([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=table.ravel())
    )


def test_equal_error_rate_and_detection_rate_against_the_roc_curve():
    rng = np.random.default_rng(0)
    observed = rng.integers(2, size=400)
    score = stats.norm.cdf(rng.normal(observed * 1.5)).round(2)
    ours = ClassMetrics(observed, np.column_stack([1 - score, score]), 1, 0.1)(np.ones((1, 400)))
    false, true, _ = roc_curve(observed, score, drop_intermediate=False)
    assert ours["detection_at_fpr"][0] == pytest.approx(true[false <= 0.1].max())
    assert ours["equal_error_rate"][0] == pytest.approx(np.interp(1, false + true, false))


def test_the_user_chooses_the_positive_class(train, homes):
    blue, red = (
        train(
            homes, "colour", data={"positive": label}, eval={"folds": 2}, stage={"epochs": 3}
        ).assessment.summary()
        for label in ("Blue", "red")
    )
    assert list(blue["confusion"]["by_class"]) == ["blue"]
    assert blue["scores"]["model"]["sensitivity"] == red["scores"]["model"]["specificity"]
    assert blue["scores"]["model"]["sensitivity"] != red["scores"]["model"]["sensitivity"]
