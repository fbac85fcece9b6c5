import re
from pathlib import Path

import pytest
import torch

import zoo as library
from zoo.models import KNN, MLP, CascadeCorrelation
from zoo.tables.network_diagram import diagram


def evaluated(found, x, activation):
    """The outputs, computed from the diagram's own numbers."""
    values = {(0, i): value for i, value in enumerate(x)}
    for unit, bias in found.biases.items():
        total = bias + sum(w * values[source] for (source, to), w in found.weights.items() if to == unit)
        values[unit] = total if unit[0] == len(found.sizes) - 1 else activation(total)
    return torch.stack([values[len(found.sizes) - 1, i] for i in range(found.sizes[-1])])


def test_a_diagram_holds_the_weights_that_the_network_computes_with():
    mlp = MLP(n_inputs=3, n_outputs=2, hidden_sizes=[4, 2], activation="tanh", skip=True, input_scale=True)
    cascade = CascadeCorrelation(n_inputs=3, n_outputs=2)
    for n in (3, 4):
        cascade.install(torch.randn(n), torch.randn(()))
    for network in (mlp, cascade):
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter)
        x = torch.randn(3)
        torch.testing.assert_close(evaluated(diagram(network), x, torch.tanh), network(x))


def test_what_cannot_be_read_is_not_drawn():
    assert diagram(MLP(n_inputs=3, n_outputs=1, hidden_sizes=[64])) is None
    assert diagram(KNN(n_inputs=3, n_outputs=1)) is None


@pytest.mark.parametrize("target", ["price", "colour", "size"])
@pytest.mark.usefixtures("quick_baselines")
def test_the_report_has_the_network_the_curve_and_the_surface(zoo, homes, target):
    homes.assign(size=(homes["area"] // 70).map({0: "S", 1: "M", 2: "L"})).to_csv("homes.csv", index=False)
    quick = ["model=classic", "stages.train.epochs=5", "eval.folds=2", "out=run"]
    assert zoo("train", "data.path=homes.csv", f"data.target={target}", *quick).code == 0
    page = Path("run/report.html").read_text()
    assert all(title in page for title in ("The network", "Fitted curve", "Fitted surface", "Effect curves"))
    assert ("McNemar" in page) == (target != "price")


def test_the_report_of_a_blend_gives_each_parts_share_and_arguments(homes, tmp_path):
    settings = {"stages.train.epochs": 1, "members": 1, "eval.folds": 0}
    library.train(homes[["area", "price"]], "price", settings=settings).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert re.search(r"a blend of \d+% mlp \(1 member of [\d,]+ weights\) and \d+% rbf \(\d+ centres\)", page)
    assert "<th>Blended with</th><td>rbf(" in page and "n_values" not in page
