import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from zoo.errors import ZooError
from zoo.models import GRU, LSTM, Readout
from zoo.tasks.stack import Stack

pytestmark = pytest.mark.parametrize("kind", [GRU, LSTM])
either_way = pytest.mark.parametrize("bidirectional", [False, True])
LENGTHS = torch.tensor([3, 6, 1, 4])


def randomised(kind, **arguments):
    model = kind(**{"n_inputs": 3, "n_outputs": 2, "hidden_sizes": [5, 4], **arguments}).double()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.5)
    return model


def torchs_own(model, slope):
    """Torch's layers with the model's weights times the slope, and each of those beside its twin."""
    kind = nn.GRU if isinstance(model, GRU) else nn.LSTM
    theirs = kind(3, 4, num_layers=2, batch_first=True, bidirectional=model.bidirectional).double()
    ours = [
        weights
        for directions in model.hidden
        for layer in directions
        for weights in (layer.input.weight, layer.feedback.weight, layer.input.bias, layer.feedback.bias)
    ]
    for mine, twin in zip(ours, theirs.parameters(), strict=True):
        twin.data.copy_(slope * mine)
    return theirs, ours


def padded_examples(*members):
    """Inputs for a `Readout` that takes the mean over each sequence, with noise for padding."""
    weights = ((torch.arange(6) < LENGTHS[:, None]) / LENGTHS[:, None].double())[..., None]
    return torch.cat([torch.randn(*members, 4, 6, 3).double(), weights.expand(*members, 4, 6, 1)], -1)


@either_way
@pytest.mark.parametrize(("lengths", "slope"), [(None, 1.0), (LENGTHS, 1.0), (None, 3.0)])
def test_outputs_state_and_gradients_equal_torchs_own(kind, bidirectional, lengths, slope):
    model = randomised(kind, hidden_sizes=[4, 4], bidirectional=bidirectional, slope=slope, skip=True)
    theirs, weights = torchs_own(model, slope)
    x = torch.randn(4, 6, 3).double().requires_grad_()
    starts = torch.randn(2, 4 if bidirectional else 2, 4, 4).double().requires_grad_()
    start = starts[0] if kind is GRU else tuple(starts)

    outputs, state = model(x, start, lengths)
    if lengths is None:
        units, expected_state = theirs(x, start)
        is_real = torch.ones(4, 6, dtype=torch.bool)
    else:
        packed, expected_state = theirs(pack_padded_sequence(x, lengths, True, enforce_sorted=False), start)
        units, is_real = pad_packed_sequence(packed, True)[0], torch.arange(6) < lengths[:, None]
    expected = model.head(units) + model.skip(x)
    torch.testing.assert_close(outputs[is_real], expected[is_real])
    torch.testing.assert_close(state, expected_state)

    def gradients(outputs, state, weights):
        loss = outputs[is_real].sin().sum() + sum(part.sin().sum() for part in state)
        return torch.autograd.grad(loss, [x, starts, *weights], retain_graph=True)

    of_x, of_start, *of_weights = gradients(expected, expected_state, theirs.parameters())
    torch.testing.assert_close(
        gradients(outputs, state, weights), (of_x, of_start, *(slope * each for each in of_weights))
    )


def test_a_sequence_goes_on_from_its_state_with_or_without_a_batch_axis(kind):
    model, x = randomised(kind), torch.randn(4, 6, 3).double()
    whole, final = model(x)
    torch.testing.assert_close(model(x[:, 2:], model(x[:, :2])[1]), (whole[:, 2:], final))
    torch.testing.assert_close(model(x[0, 2:], model(x[0, :2])[1])[0], whole[0, 2:])


@either_way
def test_padding_changes_no_answer_and_no_feature(kind, bidirectional):
    network, x = randomised(kind, bidirectional=bidirectional, skip=True), padded_examples()
    model, alone = Readout(network, True), [x[i, :length, :3] for i, length in enumerate(LENGTHS)]
    torch.testing.assert_close(model(x), torch.stack([network(steps)[0].mean(0) for steps in alone]))
    torch.testing.assert_close(
        model.features(x), torch.stack([network.features(steps).mean(0) for steps in alone])
    )


@either_way
def test_a_stack_of_them_computes_what_its_members_do(kind, bidirectional):
    members = [Readout(randomised(kind, bidirectional=bidirectional), True) for _ in range(3)]
    assert members[0].spec.stackable
    x, stack = padded_examples(3), Stack(members)
    expected = torch.stack([member(rows) for member, rows in zip(members, x, strict=True)])
    torch.testing.assert_close(stack(x), expected)
    stack.float().multiply_in_bfloat16()
    torch.testing.assert_close(stack(x.float()), expected.float(), atol=0.05, rtol=0)


@either_way
def test_a_trace_takes_any_length_a_state_and_lengths(kind, bidirectional):
    network, x = randomised(kind, bidirectional=bidirectional, skip=True), padded_examples()
    readout = Readout(network, True)
    traced, steps = torch.fx.symbolic_trace(network), x[..., :3]
    for arguments in ([steps[:2, :3]], [steps, network(steps)[1], LENGTHS]):
        torch.testing.assert_close(traced(*arguments), network(*arguments))
    assert torch.equal(torch.fx.symbolic_trace(readout)(x), readout(x))


def test_a_wrong_state_or_wrong_lengths_are_refused(kind):
    model, x = randomised(kind), torch.randn(4, 6, 3).double()
    with pytest.raises(ZooError, match=r"state must be \(2, 4, 5\)"):
        model(x, model(x[:2])[1])
    with pytest.raises(ZooError, match="LSTM is a pair"):
        model(x, randomised(LSTM if kind is GRU else GRU)(x)[1])
    with pytest.raises(ZooError, match=r"lengths must be \(4,\)"):
        model(x, lengths=LENGTHS[:2])


@pytest.mark.parametrize("wrong", [{"hidden_sizes": 8}, {"slope": 0}, {"bidirectional": "no"}])
def test_a_wrong_argument_is_named(kind, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        randomised(kind, **wrong)
