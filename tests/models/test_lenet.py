import numpy as np
import pytest
import torch
from scipy.signal import correlate

from zoo.models import LeNet5


def test_it_has_the_papers_shape():
    network = LeNet5()
    assert network.hidden[0].in_features == 16 * 5 * 5
    assert sum(p.numel() for p in network.parameters()) == 156 + 2416 + 48120 + 10164 + 850


@pytest.mark.parametrize(("pooling", "pool"), [("max", np.max), ("average", np.mean)])
def test_it_computes_convolution_squashing_and_pooling_in_that_order(float64, pooling, pool):
    network = LeNet5(in_channels=2, channels=[3, 4], hidden_sizes=[], activation="tanh", pooling=pooling)
    x = torch.randn(1, 2, 28, 28)
    maps = np.pad(x[0].numpy(), ((0, 0), (2, 2), (2, 2)))
    for layer in network.convolutions:
        pairs = zip(layer.weight.detach().numpy(), layer.bias.tolist(), strict=True)
        maps = np.tanh([correlate(maps, kernel, "valid")[0] + bias for kernel, bias in pairs])
        maps = pool(maps.reshape(len(maps), maps.shape[1] // 2, 2, -1, 2), (2, 4))
    np.testing.assert_allclose(network.features(x)[0].detach(), maps.ravel(), atol=1e-12)


@pytest.mark.parametrize("size", [4, 8, (9, 31), (64, 17)])
def test_any_size_works(size):
    network = LeNet5(in_channels=3, image_size=size)
    assert network(torch.randn(2, *network.shape)).shape == (2, 10)


def test_another_size_is_refused():
    with pytest.raises(ValueError, match="28, 28"):
        LeNet5()(torch.randn(2, 1, 29, 29))
