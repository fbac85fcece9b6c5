import pytest
import torch

from zoo.models import Elman, Jordan
from zoo.models.readout import Readout
from zoo.tasks.stack import Stack

pytestmark = pytest.mark.usefixtures("float64")
BOTH = pytest.mark.parametrize("kind", [Elman, Jordan])


def network(kind, **arguments):
    sizes = {"n_inputs": 3, "n_outputs": 2, "hidden_sizes": [4, 3], "self_weight": 0.3, "skip": True}
    net = kind(**sizes | arguments)
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return net


@pytest.mark.parametrize("batch", [(), (5,)])
def test_a_tanh_elman_with_no_self_weight_is_torchs_rnn(batch):
    elman, rnn = Elman(n_inputs=3, n_outputs=2, hidden_sizes=[4, 4]), torch.nn.RNN(3, 4, 2, batch_first=True)
    for i, (layer, context) in enumerate(zip(elman.hidden, elman.context, strict=True)):
        ours = {
            "weight_ih": layer.weight,
            "weight_hh": context.weight,
            "bias_ih": layer.bias,
            "bias_hh": 0 * layer.bias,
        }
        rnn.load_state_dict({f"{name}_l{i}": x for name, x in ours.items()}, strict=False)
    x, state = torch.randn(*batch, 7, 3), torch.randn(2, *batch, 4)
    hidden, last = rnn(x, state)
    torch.testing.assert_close(elman(x, state), (elman.head(hidden), last))


@BOTH
def test_a_state_carries_a_sequence_across_calls(kind):
    net, x = network(kind, initial_context=0.5), torch.randn(2, 9, 3)
    first, state = net(x[:, :4])
    rest, last = net(x[:, 4:], state)
    torch.testing.assert_close(net(x), (torch.cat([first, rest], 1), last))


@BOTH
def test_backpropagation_through_time_matches_finite_differences(kind):
    net = network(kind)
    assert torch.autograd.gradcheck(net, torch.randn(1, 5, 3, requires_grad=True))


@BOTH
@pytest.mark.parametrize(("truncate", "reached"), [(None, 7), (3, 1), (4, 3), (1, 1)])
def test_truncation_cuts_the_gradient_and_not_the_values(kind, truncate, reached):
    net, x = network(kind), torch.randn(1, 7, 3, requires_grad=True)
    whole = net(x)[0]
    net.truncate = truncate
    torch.testing.assert_close(net(x)[0], whole)
    net(x)[0][0, -1].sum().backward()
    assert x.grad[0].any(1).tolist() == [False] * (7 - reached) + [True] * reached


def test_a_teacher_replaces_the_outputs_in_training_only():
    net, x = network(Jordan, teacher_forcing=True), torch.randn(2, 5, 3)
    free = net(x)[0]
    torch.testing.assert_close(net(x, teacher=free)[0], free)
    readout, channels = Readout(net, True), torch.cat([x, free + 1, torch.ones(2, 5, 1)], -1)
    torch.testing.assert_close(readout.eval()(channels), free.sum(1))
    torch.testing.assert_close(readout.train()(channels), net(x, teacher=free + 1)[0].sum(1))
    assert not torch.allclose(readout(channels), free.sum(1))


@BOTH
def test_members_run_in_a_stack(kind):
    members, x = [Readout(network(kind), True) for _ in range(3)], torch.randn(3, 6, 5, 4)
    torch.testing.assert_close(
        Stack(members)(x), torch.stack([m(own) for m, own in zip(members, x, strict=True)])
    )


@BOTH
def test_wrong_shapes_are_refused(kind):
    with pytest.raises(ValueError, match="state must be"):
        network(kind)(torch.zeros(2, 5, 3), torch.zeros(2, 4))
    with pytest.raises(ValueError, match=r"\(batch, steps, 3\)"):
        network(kind)(torch.zeros(2, 5, 4))
