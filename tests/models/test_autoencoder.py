import numpy as np
import pytest
import torch

from zoo.corruption import gaussian, masking, salt_and_pepper
from zoo.models import Autoencoder
from zoo.tasks.batch import Batch
from zoo.tasks.reconstruction import Reconstruction


@pytest.mark.reference("sparse_autoencoder")
def test_cost_and_gradients_match_r(float64, oracle, case):
    settings, x = case["settings"], torch.tensor(case["x"])
    if settings["rescale"]:
        offset = settings["rescale_offset"]
        x = offset + (1 - 2 * offset) * (x - x.min()) / (x.max() - x.min())
    weights, biases = (list(map(torch.tensor, oracle[key])) for key in ("weights", "biases"))
    network = Autoencoder(
        n_inputs=x.shape[1],
        hidden_sizes=[len(biases[0])],
        activation=settings["unit"],
        output=settings["unit"],
    )
    (layer,) = network.layers
    layer.load_state_dict(
        {"weight": weights[0], "decoder_weight": weights[1].T, "bias": biases[0], "decoder_bias": biases[1]}
    )
    task = Reconstruction(
        network,
        loss="squared_error",
        sparsity=settings["rho"],
        sparsity_weight=settings["beta"],
    )
    cost = task.losses(Batch.of(x, x))
    cost = cost + settings["lambda"] / 2 * sum(
        weight.square().sum() for weight in (layer.weight, layer.decoder_weight)
    )
    cost.backward()

    def agrees(ours, theirs):
        np.testing.assert_allclose(ours.detach(), theirs, rtol=0, atol=oracle["tolerance"])

    agrees(cost, case["cost"])
    agrees(network.encode(x), case["hidden"])
    agrees((network(x) - x).square().sum(1).mean(), case["mean_error"])
    if case["uses_true_gradient"]:
        ours = [layer.weight.grad, layer.decoder_weight.grad.T, layer.bias.grad, layer.decoder_bias.grad]
        for gradient, theirs in zip(ours, case["weight_gradients"] + case["bias_gradients"], strict=True):
            agrees(gradient, theirs)


def test_a_tied_decoder_has_no_weights_of_its_own():
    tied, untied = (Autoencoder(n_inputs=5, hidden_sizes=[9, 2], tied=tied) for tied in (True, False))
    sizes = [sum(p.numel() for p in network.parameters()) for network in (tied, untied)]
    assert sizes == [63 + 25, 2 * 63 + 25]
    assert tied(torch.randn(3, 5)).shape == (3, 5)


def test_corruptions_act_at_their_level():
    x = torch.full((40_000,), 0.5)
    assert (masking(x, 0.3) == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert (2 * salt_and_pepper(x, 0.3)).long().bincount() / len(x) == pytest.approx(
        [0.15, 0.7, 0.15], abs=0.01
    )
    assert gaussian(x, 0.3).std() == pytest.approx(0.3, abs=0.01)
    assert (x == 0.5).all()
