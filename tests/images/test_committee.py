"""ConvNet in the pipeline: committees, bfloat16 and the manual's keys."""

import numpy as np
import pytest
import torch

import zoo as library
from recipes.config import compose
from zoo import pipeline
from zoo.images.image_set import ImageSet
from zoo.models import ConvNet
from zoo.models.checkpoint import describe, rebuild
from zoo.prepare import pose
from zoo.tasks.stack import Stack
from zoo.training.context import RunContext
from zoo.training.stages import StageRunner
from zoo.training.transfer import adopted

SMALL = ["recipe=images", "model=convnet", "data.image_size=12", "model.channels=[6,16]", "model.pooling=max"]


def test_a_committees_members_keep_their_own_preparations(draw, tmp_path):
    words = ["members=3", "model.preparations=[upright,narrow]", "stages.train.epochs=8", "eval.folds=0"]
    problem = pose(
        compose(
            [
                *SMALL,
                *words,
                f"data.path={draw(count=8)}",
                "stages.train.focus=0.5",
                "model.depth=1",
            ]
        )
    )
    (fit,) = problem.fit([problem.final_training_set], RunContext(), [0])
    predictor = problem.predictor(fit, {}, None)
    predictor.save(tmp_path / "model")
    loaded, new = library.load(tmp_path / "model"), draw("new", count=4, seed=1)
    assert [network.preparation.name for network in loaded.model.networks] == ["upright", "narrow", "upright"]
    np.testing.assert_allclose(loaded.predict(new)["p_ring"], predictor.predict(new)["p_ring"])
    assert loaded.predict(new)["prediction"].tolist() == ["ring"] * 4 + ["slash"] * 4

    onnxruntime = pytest.importorskip("onnxruntime")
    loaded.export(tmp_path / "model.onnx")
    pixels = np.array(list(ImageSet.of(sorted(new.glob("*/*"))).read(loaded.schema.image)), np.float32)
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"pixels": pixels})[0]
    np.testing.assert_allclose(exported, loaded.predict(new).filter(like="p_"), atol=1e-4)


def test_a_new_head_can_tell_an_image_from_its_mirror_image(draw, tmp_path):
    def fitted(*words):
        problem = pose(compose([*words, "stages.train.epochs=1", "eval.folds=0"]))
        (fit,) = problem.fit([problem.final_training_set], RunContext(), [0])
        problem.predictor(fit, {}, None).save(folder := tmp_path / f"model{len(list(tmp_path.iterdir()))}")
        return folder, [fit.model.network, library.load(folder).model.network]

    old, new = draw(count=3), draw("new", ("box", "slash"), count=3)
    source, _ = fitted(*SMALL, "model.test_flip=true", f"data.path={old}")
    kept, replaced = (fitted("recipe=images", f"source={source}", f"data.path={x}")[1] for x in (old, new))
    own = library.create_model(source, n_outputs=3).network
    own.replace_head(1)
    x = torch.rand(2, *own.shape)
    networks = [*kept, *replaced, own, rebuild(describe(own)).eval()]
    is_blind = [torch.allclose(each.features(x), each.features(x.flip(-1)), atol=1e-5) for each in networks]
    assert is_blind == [True] * 2 + [False] * 4


def test_a_full_batch_optimiser_needs_only_the_changes_turned_off():
    stage = compose([*SMALL, "optimizer=lbfgs", "stages.train.augment={shift:0,rotate:0,zoom:0}"]).last_stage
    assert StageRunner(stage, {}).augmentation is None


def test_another_network_is_not_fine_tuned_with_convnets_training():
    stage = adopted(
        compose(["recipe=images", "stages.train.epochs=3"]), library.load("lenet5-mnist")
    ).last_stage
    assert stage == compose(["recipe=images", "model=lenet", "stages.train.epochs=3"]).last_stage


def test_convolutions_in_bfloat16_give_nearly_the_gradient_of_float32():
    torch.manual_seed(0)
    network, x = ConvNet(image_size=8, channels=[4, 8], preparations=["upright"]), torch.rand(1, 16, 1, 8, 8)
    stack, dtypes, gradients = Stack([network]), [], []
    network.convolutions[1].register_forward_hook(lambda module, inputs, maps: dtypes.append(maps.dtype))
    for _ in range(2):
        outputs = stack(x)
        assert outputs.dtype == torch.float32
        gradients.append(
            torch.cat(
                [g.flatten() for g in torch.autograd.grad(outputs.square().sum(), [*network.parameters()])]
            )
        )
        stack.multiply_in_bfloat16()
    assert dtypes == [torch.float32, torch.bfloat16]
    assert torch.cosine_similarity(*gradients, dim=0).item() == pytest.approx(1, abs=0.02)


def test_a_short_fit_leaves_batch_statistics_with_no_trace_of_their_start():
    keys = [
        "recipe=digits",
        "model=convnet",
        "data.train_size=120",
        "eval.folds=0",
        "stages.train.validation=0",
    ]
    still = ["epochs=1", "batch_size=40", "optimizer.lr=1e-9", "augment={shift:0,rotate:0,zoom:0}"]
    problem = pose(compose([*keys, *(f"stages.train.{key}" for key in still)]))
    model, seen = pipeline.fit_all(problem).fits[0].model, []
    first = next(layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d))
    first.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model.predict(problem.dataset.rows[problem.final_training_set])
    torch.testing.assert_close(first.running_var, torch.cat(seen).var((0, 2, 3)), rtol=0.05, atol=0)
    assert first.momentum == 0.1
