"""Our modules against numbers from the original R packages. The files hold every size, weight and setting."""

import numpy as np
import pytest
import torch

from zoo import optim
from zoo.losses import LMLS, TAO, CrossEntropy, SquaredError
from zoo.models import MLP, Elman, Jordan, Polynomial

pytestmark = pytest.mark.usefixtures("float64")
RPROP = {"rprop+": optim.RpropPlus, "rprop-": optim.RpropMinus, "sag": optim.RpropSag, "slr": optim.RpropSlr}


def close(ours, theirs, oracle):
    ours = ours.detach() if isinstance(ours, torch.Tensor) else ours
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=oracle["tolerance"])


def network(sizes, activation, weights, biases):
    mlp = MLP(n_inputs=sizes[0], n_outputs=sizes[-1], hidden_sizes=sizes[1:-1], activation=activation)
    layers = [*mlp.hidden, mlp.head]
    for layer, weight, bias in zip(layers, weights, biases, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return mlp, layers


@pytest.mark.reference("neuralnet_steps")
def test_neuralnet_steps(oracle, case):
    how, start = case["settings"], [np.array(matrix) for matrix in oracle["initial_weights"]]
    mlp, layers = network(oracle["sizes"], how["activation"], [m[1:].T for m in start], [m[0] for m in start])
    x, y = torch.tensor(oracle["x"]).double(), torch.tensor(case["y"]).double()
    if how["algorithm"] == "backprop":
        optimizer = torch.optim.SGD(mlp.parameters(), lr=how["learning_rate"])
    else:
        optimizer = RPROP[how["algorithm"]](
            mlp.parameters(),
            lr=how["initial_step"],
            etas=(how["factor_minus"], how["factor_plus"]),
            step_sizes=(how["step_min"], how["step_max"]),
        )

    def error():
        if how["error"] == "ce":  # each output is a logistic unit of its own
            return CrossEntropy(summed=True)(mlp(x).reshape(-1, 1), y.reshape(-1, 1))
        return SquaredError(summed=True)(mlp(x) if how["linear_output"] else mlp.activation(mlp(x)), y)

    expected = {state["updates"]: state for state in case["after"]}
    for updates in range(max(expected) + 1):
        optimizer.zero_grad()
        (loss := error()).backward()
        if state := expected.get(updates):
            close(loss, state["error"], oracle)
            close(max(p.grad.abs().max() for p in mlp.parameters()), state["max_abs_gradient"], oracle)
            for layer, matrix in zip(layers, state["weights"], strict=True):
                close(torch.cat([layer.bias[None], layer.weight.T]), matrix, oracle)
        optimizer.step()


@pytest.mark.reference(
    "deepnet_momentum", where=lambda c: c["uses_true_gradient"] and c["settings"]["learning_rate_scale"] == 1
)
def test_deepnet_momentum(oracle, case):
    how = case["settings"]
    activation = {"sigm": "logistic"}.get(how["activation"], how["activation"])
    mlp, layers = network(oracle["sizes"], activation, oracle["initial_weights"], oracle["initial_biases"])
    x, y = torch.tensor(oracle["x"]).double(), torch.tensor(case["y"]).double()
    output = {"linear": lambda z: z, "sigm": torch.sigmoid, "softmax": lambda z: z.softmax(-1)}[how["output"]]
    optimizer = torch.optim.SGD(mlp.parameters(), lr=how["learning_rate"], momentum=how["momentum"])

    losses = []
    for state in case["after"]:
        while len(losses) < state["epochs"]:
            optimizer.zero_grad()
            loss = (
                CrossEntropy()(mlp(x), y) if how["output"] == "softmax" else SquaredError()(output(mlp(x)), y)
            )
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        close(losses, state["loss_before_each_epoch"], oracle)
        close(output(mlp(x)), state["prediction"], oracle)
        for layer, weight, bias in zip(layers, state["weights"], state["biases"], strict=True):
            close(layer.weight, weight, oracle)
            close(layer.bias, bias, oracle)


@pytest.mark.reference("amore_losses")
@pytest.mark.parametrize(("name", "loss", "factor"), [("lms", SquaredError(), 2), ("lmls", LMLS(), 1)])
def test_amore_losses(oracle, name, loss, factor):
    """AMORE reports the mean of r², and differentiates half of it."""
    residuals = torch.tensor(oracle["residuals"]).double()[:, None].requires_grad_()
    value = loss(residuals, torch.zeros_like(residuals))
    value.backward()
    close(factor * value, oracle[name]["loss"], oracle)
    close(len(residuals) * residuals.grad[:, 0], oracle[name]["delta_each"], oracle)


@pytest.mark.reference("amore_losses", key="tao")
def test_amore_tao(oracle, case):
    residuals = torch.tensor(oracle["residuals"]).double()[:, None]
    loss = TAO(scale=case["scale_in"], **oracle["tao_constants"])
    close(loss(residuals, torch.zeros_like(residuals)), case["loss"], oracle)
    close(loss.scale, case["scale_out"], oracle)


@pytest.mark.reference("auto_loocv")
def test_auto_loocv(oracle):
    x, y = (torch.tensor(oracle[name]).double()[:, None] for name in "xy")
    for degree, expected in zip(oracle["degrees"], oracle["loocv_mse"], strict=True):
        model = Polynomial(n_inputs=1, n_outputs=1, degree=degree)
        model.fit(x, y)
        close(model.leave_one_out(x, y)[0].square().mean(), expected, oracle)


def check_rsnns(kind, oracle, case):
    """Outputs and contexts; then the package's training: a step a row, with no gradient through time."""
    sizes, how, given = case["sizes"], case["settings"], case["parameters"]
    net = kind(
        n_inputs=sizes[0],
        n_outputs=sizes[-1],
        hidden_sizes=sizes[1:-1],
        activation="logistic",
        self_weight=how["context_self_weight"],
        initial_context=how["context_initial"],
        output_bias=False,
    )

    def pairs(state):
        yield from zip([layer.weight for layer in [*net.hidden, net.head]], state["weights"], strict=True)
        yield from zip([layer.weight for layer in net.context], state["context_weights"], strict=True)
        yield from zip([layer.bias for layer in net.hidden], state["biases"][:-1], strict=True)

    for parameter, values in pairs(given):
        parameter.data = torch.tensor(values).double()
    x, y = torch.tensor(oracle["x"]).double()[None], torch.tensor(case["y"]).double()[None]
    outputs, state = net(x)
    close(outputs[0], case["output"], oracle)
    contexts = [own[0, : layer.in_features] for own, layer in zip(state, net.context, strict=True)]
    close(torch.cat(contexts), case["final_context"], oracle)
    close(net(x, state)[0][0], case["output_second_pass_without_reset"], oracle)

    optimizer, epochs = torch.optim.SGD(net.parameters(), lr=how["learning_rate"]), 0
    for after in case.get("after_training", []):
        for _ in range(after["epochs"] - epochs):
            state = None
            for row, target in zip(x.split(1, 1), y.split(1, 1), strict=True):
                output, state = net(row, state, **{"teacher": target} if kind is Jordan else {})
                optimizer.zero_grad()
                SquaredError()(output[0], target[0]).backward()
                optimizer.step()
                state = state.detach()
        epochs = after["epochs"]
        for parameter, values in pairs(after):
            close(parameter, values, oracle)


@pytest.mark.reference("rsnns_elman")
def test_rsnns_elman(oracle, case):
    check_rsnns(Elman, oracle, case)


@pytest.mark.reference("rsnns_jordan")
def test_rsnns_jordan(oracle, case):
    check_rsnns(Jordan, oracle, case)
