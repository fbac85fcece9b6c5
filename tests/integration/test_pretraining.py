"""Learning without labels, alone and before learning with them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.linalg import subspace_angles
from scipy.stats import norm
from sklearn.decomposition import PCA

import zoo as library
from recipes.config import compose
from zoo import pipeline
from zoo.errors import ZooError
from zoo.models import RBM
from zoo.prepare import pose, prepare
from zoo.training.members import EnsembleSetup

QUICK = ["stages.pretrain.epochs=3", "stages.train.epochs=3", "members=2"]
STILL = ["stages.train.epochs=1", "stages.train.optimizer.lr=1e-12"]


def run(frame, *overrides):
    settings = compose(["eval.holdout=0.25", *overrides])
    return pipeline.run(settings, prepare(settings, frame))


def fit(frame, *overrides):
    settings = compose(["eval.folds=0", *overrides])
    return pipeline.run(settings, prepare(settings, frame)).predictor


def score(result, metric):
    return {who: row[metric].value for who, row in result.assessment.scores.table.items()}


@pytest.fixture
def plane():
    """Five columns that lie near a plane."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 5)) + rng.normal(0, 0.1, (200, 5))
    return pd.DataFrame(values, columns=list("abcde"))


@pytest.fixture
def survey():
    """Four answers that mostly agree, in several spellings."""
    rng = np.random.default_rng(0)
    yes = (rng.random((300, 1)) < 0.5) ^ (rng.random((300, 4)) < 0.05)
    return pd.DataFrame(
        {"a": yes[:, 0] * 1, "b": yes[:, 1] + 1, "c": yes[:, 2] * 1, "d": np.where(yes[:, 3], "yes", "no")}
    )


def test_a_linear_autoencoder_finds_the_subspace_of_pca(plane):
    linear = ["model.hidden_sizes=[2]", "model.activation=linear", "stages.train.weight_decay=0"]
    result = run(
        plane,
        "recipe=autoencoder",
        *linear,
        "optimizer=lbfgs",
        "stages.train.epochs=15",
        "stages.train.validation=0",
    )
    decoder = result.predictor.module.layers[0].decoder_weight.detach()
    assert subspace_angles(decoder.T, PCA(2).fit(plane / plane.std()).components_.T).max() < 0.01

    (split,) = result.dataset.protocol.splits
    x = ((plane - plane.iloc[split.train].mean()) / plane.iloc[split.train].std()).to_numpy()
    pca, test = PCA(2).fit(x[split.train]), x[split.test]
    errors = score(result, "reconstruction_error")
    assert errors["pca"] == pytest.approx(
        ((pca.inverse_transform(pca.transform(test)) - test) ** 2).sum(1).mean(), rel=1e-4
    )
    assert errors["mean"] == pytest.approx((test**2).sum(1).mean(), rel=1e-4)


def test_encoding_finds_the_outlier(zoo, plane):
    plane.assign(id=range(200)).to_csv("table.csv", index=False)
    assert (
        zoo(
            "train",
            "recipe=autoencoder",
            "data.path=table.csv",
            "stages.train.epochs=60",
            "eval.folds=2",
            "out=ae",
        ).code
        == 0
    )
    assert list(pd.read_csv("ae/predictions.csv")) == ["row", "fold", "reconstruction_error"]
    assert "Map of the codes" in Path("ae/report.html").read_text()
    plane.loc[7] = plane.loc[7].abs().max() * np.array([1, -1, 1, -1, 1])
    plane.to_csv("new.csv", index=False)
    assert zoo("encode", "ae", "new.csv").code == 0
    features = pd.read_csv("features.csv")
    assert list(features) == [*"abcde", "code_0", "code_1", "reconstruction_error"]
    assert features["reconstruction_error"].idxmax() == 7
    assert "also training rows" in zoo("evaluate", "ae", "new.csv").err
    assert "zoo encode" in zoo("predict", "ae", "new.csv").err
    assert "These can: 'dbn', 'rbm'" in zoo("sample", "ae").err


def test_sparsity_sets_the_mean_activation(plane):
    encoder = fit(plane, "recipe=sparse_autoencoder", "stages.train.sparsity=0.2", "stages.train.epochs=100")
    assert encoder.encode(plane).filter(like="code").mean().to_numpy() == pytest.approx(0.2, abs=0.05)


def test_a_users_own_corruption_is_what_the_network_learns_to_undo(plane, tmp_path, monkeypatch):
    (tmp_path / "my_noise.py").write_text("def blank(x, column):\n    x[:, column] = 0\n    return x\n")
    monkeypatch.chdir(tmp_path)
    noise = ["stages.train.noise.name=my_noise.blank", "stages.train.noise.column=1"]
    encoder = fit(plane, "recipe=autoencoder", *noise, "stages.train.epochs=60")
    x = torch.tensor(((plane - plane.mean()) / plane.std()).to_numpy()).float()
    assert (encoder.module(x * torch.tensor([1, 0, 1, 1, 1])) - x)[:, 1].square().mean() < 0.1


@pytest.mark.parametrize("sampler", ["cd", "pcd", "fast_pcd", "tempering"])
def test_an_rbm_learns_a_survey_with_each_sampler(survey, sampler, tmp_path):
    result = run(
        survey,
        "recipe=rbm",
        f"stages.train.sampler.name={sampler}",
        "stages.train.epochs=50",
        "stages.train.optimizer.lr=0.1",
    )
    assert result.predictor.architecture["visible"] == "binary"
    likelihood = score(result, "log_likelihood")
    assert likelihood["independent"] == pytest.approx(5 * np.log(0.5), abs=0.1)
    assert likelihood["model"] > likelihood["independent"] + 1

    result.predictor.save(tmp_path / "model")
    drawn = library.load(tmp_path / "model").sample(200)
    assert (set(drawn["b"]), set(drawn["d"])) == ({1, 2}, {"yes", "no"})
    assert ((drawn["d"] == "yes") == (drawn["a"] == 1)).mean() > 0.8


def test_real_columns_get_gaussian_units_and_binary_ones_stay_in_range(plane):
    result = run(plane, "recipe=rbm", "stages.train.epochs=100")
    (split,) = result.dataset.protocol.splits
    train, likelihood = plane.iloc[split.train], score(result, "log_likelihood")
    x = (plane - train.mean()) / train.std()
    expected = norm.logpdf(x.iloc[split.test], 0, x.iloc[split.train].std(ddof=0)).sum(1).mean()
    assert likelihood["independent"] == pytest.approx(expected, rel=1e-4)
    assert likelihood["model"] > expected + 1

    model = fit(plane, "recipe=rbm", "model.visible=binary", *STILL).model
    wild = model.inputs(torch.tensor(100 * plane.to_numpy()), torch.empty(200, 0))
    assert (wild.min(), wild.max()) == (0, 1)


@pytest.mark.usefixtures("quick_baselines")
def test_a_large_rbm_is_scored_by_ais_from_both_sides(zoo, draw, monkeypatch):
    monkeypatch.setattr("zoo.unsupervised.assessment.AIS_STEPS", (300, 300))
    settings = [
        "kind=images",
        f"data.path={draw()}",
        "data.image_size=6",
        "model.n_hidden=24",
        "stages.train.epochs=9",
    ]
    assert "Reverse AIS" in zoo("train", "recipe=rbm", *settings, "out=rbm").out
    metrics = json.loads(Path("rbm/metrics.json").read_text())
    assert metrics["likelihood"]["binarised"]
    assert metrics["likelihood"]["reverse_ais"] == pytest.approx(
        metrics["scores"]["model"]["log_likelihood"]["value"], abs=0.5
    )
    assert zoo("sample", "rbm", "-n", 5).code == 0
    with Image.open("samples.png") as sheet:
        assert sheet.width / sheet.height == 20 / 13
    assert ".png" in zoo("sample", "rbm", "-o", "rows.csv").err

    tuned = zoo("finetune", "rbm", "data.path=photos", *STILL, "out=dbn")
    assert "but not their labels" in tuned.err
    before, after = (library.load(name).encode("photos") for name in ("rbm", "dbn"))
    np.testing.assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("recipe", ["dbn", "stacked_autoencoder"])
def test_pretraining_sees_unlabelled_rows_and_no_scored_one(homes, recipe):
    homes.loc[90:, "colour"] = None
    settings = [f"recipe={recipe}", "data.target=colour", "data.drop=[sold,age]", *QUICK]
    result = run(homes, *settings)
    assert list(result.assessment.scores.table) == ["model", "scratch", "constant", "linear", "boosting"]
    assert list(result.curves) == ["pretrain, layer 1", "pretrain, layer 2", "train"]
    assert "30 rows with no target: used in pretraining only." in result.dataset.notes

    def pretrained(changed):
        frame = homes.assign(area=homes["area"].mask(homes.index.isin(changed), 55.5))
        dataset = prepare(own := compose(["eval.holdout=0.25", *settings]), frame)
        return (
            pipeline.score_seeds(pose(own, dataset), [0])[0].models[0]["model"].networks[0].layers[1].weight
        )

    assert torch.equal(pretrained(result.dataset.protocol.splits[0].test), pretrained([]))
    assert not torch.equal(pretrained([100]), pretrained([]))


def test_fine_tuning_starts_from_the_pretrained_layers_and_leaves_them_able_to_sample(survey):
    settings, x = ["recipe=dbn", "data.target=d", "members=1", "stages.pretrain.epochs=5"], torch.rand(4, 3)
    still, tuned = (
        fit(survey, *settings, *STILL).module,
        fit(survey, *settings, "stages.train.epochs=5").module,
    )
    torch.testing.assert_close(still.features(x), still.encode(x))
    torch.testing.assert_close(tuned.layers.state_dict(), still.layers.state_dict())
    assert not torch.allclose(tuned.features(x), still.features(x))


def test_frozen_layers_run_once_however_many_epochs(survey, monkeypatch):
    rows, encode = [], RBM.encode
    monkeypatch.setattr(RBM, "encode", lambda rbm, v: rows.append(len(v)) or encode(rbm, v))
    settings = [
        "recipe=dbn",
        "data.target=d",
        "members=1",
        "stages.train.freeze=body",
        "stages.train.epochs=30",
    ]
    predictor = fit(survey, *settings, "stages.pretrain.epochs=30", "stages.pretrain.optimizer.lr=0.1")
    assert rows == [300, 300]  # for the second layer's start, and for its training
    network, x = predictor.module, torch.rand(4, 3)
    torch.testing.assert_close(network.features(x), network.encode(x))
    assert (predictor.predict(survey)["prediction"] == survey["d"]).mean() > 0.9


def test_a_stack_with_no_target_is_fine_tuned_to_reconstruct(plane):
    result = run(
        plane,
        "recipe=stacked_autoencoder",
        "model.hidden_sizes=[8,3]",
        "stages.pretrain.epochs=20",
        "stages.train.epochs=60",
    )
    errors = score(result, "reconstruction_error")
    assert list(errors) == ["model", "scratch", "mean", "pca"]
    assert errors["model"] < errors["mean"] / 3


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_an_autoencoder_takes_a_head_or_goes_on_without_one(zoo, plane):
    source = fit(plane, "recipe=autoencoder", "stages.train.epochs=5")
    source.save("ae")
    (plane + 0.01).assign(y=plane["a"] > 0).to_csv("new.csv", index=False)
    for out, target in {"codes": [], "classes": ["data.target=y"]}.items():
        assert (
            zoo("finetune", "ae", "data.path=new.csv", *target, *STILL, "eval.folds=2", f"out={out}").code
            == 0
        )
        np.testing.assert_allclose(library.load(out).encode(plane), source.encode(plane), atol=1e-5)
    assert list(library.load("classes").predict(plane)) == ["prediction", "p_False", "p_True"]


def test_each_member_gets_its_own_balanced_sample(survey):
    settings = compose(
        ["data.target=d", "members=2", "stages.train.balanced_sample=true", "stages.train.validation=0"]
    )
    predictor, classes = fit(survey, "data.target=d", *STILL), np.r_[np.zeros(280, int), np.ones(20, int)]
    ensemble = EnsembleSetup(
        settings, predictor.model.inputs, predictor.model.targets, np.arange(300), 0, classes=classes
    )
    first, second = (member.train for member in ensemble.members(settings.last_stage, 0, None))
    assert np.bincount(classes[first]).tolist() == np.bincount(classes[second]).tolist() == [20, 20]
    assert set(first) != set(second)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["recipe=rbm", "model.visible=binary", "data.scaling=standard"], "from 0 to 1"),
        (["recipe=rbm", "optimizer=sgd", "stages.train.optimizer.lr=30"], "diverged.*Gaussian"),
        (["recipe=rbm", "optimizer=lbfgs"], "sampling draws"),
        (["recipe=rbm", "stages.train.sampler.name=pdc"], "'pcd'"),
        (["recipe=rbm", "stages.train.sparsity=0.1"], "cannot use"),
        (["recipe=autoencoder", "stages.train.sparsity=0.1"], "logistic or tanh"),
        (["recipe=autoencoder", "stages.train.loss=cross_entropy"], "logistic outputs"),
        (["recipe=denoising_autoencoder", "stages.train.noise.level=1"], "under 1"),
        (["recipe=autoencoder", "eval.metric=log_likelihood"], "Unknown eval.metric"),
        (["recipe=dbn"], "data.target"),
        (["data.target=a", "stages.train.layerwise=true"], "These can: 'autoencoder', 'dbn'"),
        (["data.target=a", "stages.train.task=energy"], "These can: 'dbn', 'rbm'"),
    ],
)
def test_bad_settings(plane, overrides, message):
    with pytest.raises(ZooError, match=message):
        fit(plane, *overrides, "stages.train.epochs=20")
