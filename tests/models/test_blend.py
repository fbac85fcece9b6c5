import pytest
import torch

from zoo.models import MLP, Blend, Linear, RBFNetwork
from zoo.models.checkpoint import describe, rebuild


def blend_of(n_outputs=1, **options):
    first, second, other = (MLP(n_inputs=2, n_outputs=n_outputs, hidden_sizes=[4]) for _ in range(3))
    return Blend([first, second], [other], **options), first, second, other


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_logits_are_averaged_as_probabilities(n_outputs):
    (blend, first, second, other), x = blend_of(n_outputs, logits=True, temperature=2), torch.randn(9, 2)

    def chances(logits):
        return logits.sigmoid() if n_outputs == 1 else logits.softmax(1)

    expected = (chances(first(x) / 2) + chances(second(x) / 2)) / 4 + chances(other(x)) / 2
    torch.testing.assert_close(chances(blend(x) / 2), expected)


def test_numbers_and_rates_are_averaged_in_the_targets_units():
    (blend, first, second, other), x = blend_of(), torch.randn(9, 2)
    torch.testing.assert_close(blend(x), (first(x) + second(x)) / 4 + other(x) / 2)
    blend.log_rates = True
    expected = ((first(x) + second(x)) / 2).exp() / 2 + other(x).clamp(min=1e-3) / 2
    torch.testing.assert_close(blend(x).exp(), expected)


def test_many_rows_weigh_the_parts_by_their_precision_and_few_leave_them_near_equal():
    y = torch.randn(20_000, 1)
    outputs, (blend, *_) = [y + torch.randn_like(y), y + 2 * torch.randn_like(y)], blend_of()
    blend.calibrate(outputs, y, torch.ones(len(y)))
    assert blend.shares.tolist() == pytest.approx([0.8, 0.2], abs=0.01)
    blend.calibrate([part[:6] for part in outputs], y[:6], torch.ones(6))
    assert 0.4 < blend.shares[0] < 0.7


def test_calibration_undoes_timid_logits():
    logits, (blend, *_) = 2 * torch.randn(20_000, 1), blend_of(logits=True)
    blend.calibrate([logits / 2] * 2, logits.sigmoid().bernoulli(), torch.ones(len(logits)))
    assert float(blend.log_sharpness.detach().exp()) == pytest.approx(2, rel=0.05)


def test_under_a_new_head_the_members_stand_alone():
    blend, *_ = blend_of()
    blend.replace_head(3)
    blend(torch.randn(5, 2)).sum().backward()
    assert blend(torch.randn(5, 2)).shape == (5, 3)
    assert all(weight.grad is not None for weight in blend.parameters() if weight.requires_grad)


def test_a_checkpoint_can_rebuild_it():
    x, rbf = torch.randn(20, 2), RBFNetwork(n_inputs=2, n_outputs=1)
    rbf.fit(x, x[:, :1].square())
    blend = Blend([Linear(n_inputs=2, n_outputs=1)], [rbf])
    twin = rebuild(describe(blend))
    twin.load_state_dict(blend.state_dict())
    assert torch.equal(twin(x), blend(x))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_a_blend_of_classifiers_traces_under_fx(n_outputs):
    x, sizes = torch.randn(30, 2), {"n_inputs": 2, "n_outputs": n_outputs}
    rbf = RBFNetwork(**sizes, classes=True)
    rbf.fit(x, torch.eye(3)[torch.arange(30) % 3, :n_outputs])
    blend = Blend([MLP(**sizes)], [rbf, Linear(**sizes)], logits=True, signed=[False, True])
    assert torch.equal(torch.fx.symbolic_trace(blend)(x), blend(x))
