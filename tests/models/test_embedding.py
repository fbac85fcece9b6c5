import numpy as np
import torch
from sklearn.tree import DecisionTreeRegressor

from zoo.models import MLP, Ensemble, PiecewiseLinear
from zoo.models.embedding import MOST_RAMPS
from zoo.tasks.stack import Stack


def test_each_ramp_rises_between_two_quantiles():
    x, new = torch.rand(400, 1).square(), torch.linspace(-1, 2, 50)[:, None]
    embedding, edges = (
        PiecewiseLinear(1, bins=4).fit(x),
        np.quantile(x, np.linspace(0, 1, 5), method="inverted_cdf"),
    )
    ramps = (embedding(new) - embedding(new[:1]))[:, 1:5]
    expected = np.stack([np.interp(new[:, 0], edges[i : i + 2], [0, 1]) for i in range(4)], 1)
    np.testing.assert_allclose(ramps, expected, atol=1e-4)
    assert embedding(x).mean(0).abs().max() < 1e-5


def test_the_sharp_ramps_are_at_a_trees_splits_and_noise_gets_none():
    x = torch.randn(400, 20)
    y = 1.0 * (x[:, :1] > 1.1) - 2.0 * (x[:, :1] < -0.4) + 0.1 * torch.randn(400, 1)
    embedding = PiecewiseLinear(20).fit(x, y)
    thresholds = DecisionTreeRegressor(max_leaf_nodes=3).fit(x[:, :1], y).tree_.threshold
    middles = (embedding.start + 0.5 / embedding.slope)[8:10]
    np.testing.assert_allclose(middles, np.sort(thresholds[thresholds != -2]), atol=1e-5)
    assert not embedding.height.view(20, 10)[1:, 8:].any()


def test_flags_get_no_ramps_few_values_get_few_and_a_wide_table_stays_narrow():
    assert PiecewiseLinear(3, n_values=[2, 4, 100]).source.bincount().tolist() == [0, 3, 10]
    assert MOST_RAMPS / 2 < len(PiecewiseLinear(100).source) <= MOST_RAMPS
    assert PiecewiseLinear(5000).width == 5000


def test_an_amount_that_is_mostly_zero_has_its_ramps_on_the_other_values():
    x = torch.cat([torch.zeros(910), torch.arange(1.0, 91)])[:, None]
    assert PiecewiseLinear(1, bins=4).fit(x).start[:3].tolist() == [0, 30, 60]


def test_a_constant_input_gives_zeros():
    x = torch.full((30, 2), 7.0)
    assert not PiecewiseLinear(2).fit(x, torch.randn(30, 1))(x).any()


def test_an_mlp_with_ramps_is_the_same_alone_in_a_stack_and_after_its_embedding(float64):
    members, x = (
        [MLP(n_inputs=3, n_outputs=2, bins=4, input_scale=True, input_clip=3) for _ in "ab"],
        torch.randn(2, 50, 3),
    )
    for member, rows in zip(members, x, strict=True):
        member.fit_embedding(rows, rows[:, :1].sign())
        torch.nn.init.normal_(member.scale.change)
    alone = torch.stack([member(rows) for member, rows in zip(members, x, strict=True)])
    torch.testing.assert_close(Stack(members)(x), alone)
    torch.testing.assert_close(members[0].after_embedding()(members[0].embed(x[0])), alone[0])


def test_an_ensemble_embeds_once_in_inference_until_a_member_is_changed():
    x, embedded = torch.randn(50, 3), []
    model = Ensemble([MLP(n_inputs=3, n_outputs=2, bins=4, input_clip=3) for _ in "ab"]).eval()
    first, second = model.members
    for member in model.members:
        member.embedding.register_forward_hook(lambda *_: embedded.append(1))

    def times_embedded():
        expected = (first(x) + second(x)) / 2
        embedded.clear()
        with torch.inference_mode():
            torch.testing.assert_close(model(x), expected)
        return len(embedded)

    assert times_embedded() == 1
    with second.register_forward_hook(lambda module, inputs, outputs: -outputs):
        assert times_embedded() == 2
    second.input_clip = 1
    assert times_embedded() == 2
    second.input_clip = 3
    second.fit_embedding(x)
    assert times_embedded() == 2


def test_a_stack_in_bfloat16_gives_float32_within_rounding():
    stack, x = Stack([MLP(n_inputs=3, n_outputs=2) for _ in "ab"]), torch.randn(2, 50, 3)
    exact = stack(x)
    stack.multiply_in_bfloat16()
    assert stack(x).dtype == torch.float32
    assert 0 < (stack(x) - exact).abs().max() < 0.03 * exact.abs().max()
