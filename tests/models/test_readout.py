"""Any model of sequences gives one answer for each, and padding never changes it."""

import pytest
import torch
from torch import nn

from zoo.errors import ZooError
from zoo.models import Jordan, ModelSpec, Readout

LENGTHS = [2, 5, 1, 2]


class Recurrent(nn.Module):
    def __init__(self, answer, causal=False):
        super().__init__()
        self.spec, self.answer = ModelSpec(input="sequence", causal=causal), answer
        self.gru = nn.GRU(3, 2, batch_first=True, bidirectional=not causal)

    def forward(self, x):
        outputs, state = self.gru(x)
        return {"steps": outputs, "state": (outputs, state), "last": outputs[:, -1]}[self.answer]


def padded(x):
    is_real = (torch.arange(5) < torch.tensor(LENGTHS)[:, None])[..., None]
    return torch.cat([x, is_real / is_real.sum(1, keepdim=True)], -1)


@pytest.mark.parametrize(
    ("answer", "causal"), [("steps", False), ("state", False), ("last", False), ("state", True)]
)
def test_padding_never_changes_an_answer(answer, causal):
    network, x = Recurrent(answer, causal), torch.randn(4, 5, 3)
    alone = [network.gru(steps[:length])[0] for steps, length in zip(x, LENGTHS, strict=True)]
    expected = torch.stack([outputs[-1] if answer == "last" else outputs.mean(0) for outputs in alone])
    model = Readout(network, has_steps=True, n_inputs=3)
    torch.testing.assert_close(model(padded(x)), expected)
    torch.testing.assert_close(torch.fx.symbolic_trace(model)(padded(x)), expected)
    torch.testing.assert_close(torch.export.export(model, (padded(x).flip(0),)).module()(padded(x)), expected)


@pytest.mark.parametrize("answer", ["steps", "state", "last"])
def test_a_row_is_a_sequence_of_one_step(answer):
    network, x = Recurrent(answer), torch.randn(4, 3)
    torch.testing.assert_close(Readout(network, False, 3)(x), network.gru(x[:, None])[0][:, 0])


def test_a_causal_model_must_answer_at_every_step():
    with pytest.raises(ZooError, match=r"must give \(4, 5, n_outputs\).*gave \(4, 2\)"):
        Readout(Recurrent("last", causal=True), True, 3)(padded(torch.randn(4, 5, 3)))


def test_the_weights_must_be_there():
    with pytest.raises(ZooError, match=r"must be \(batch, steps, 4\)"):
        Readout(Recurrent("last"), True, 3)(torch.randn(4, 5, 3))


def test_a_teacher_forced_network_trains_under_a_new_head():
    model, x = Readout(Jordan(n_inputs=3, n_outputs=1, teacher_forcing=True), True), torch.rand(4, 5, 5)
    model.replace_head(2)
    model(x).sum().backward()
    assert model(x).shape == (4, 2) and model.network.head.weight.grad.any()
