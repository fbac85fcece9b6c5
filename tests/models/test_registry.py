"""What every registered architecture must do."""

import copy
import json
import subprocess
import sys

import pytest
import torch

from zoo.errors import ZooError
from zoo.models import MODELS
from zoo.models.registry import build, build_for_examples, complete
from zoo.stack import Stack


def randomised(name, **arguments):
    model = (
        build_for_examples(complete({"name": name, **arguments}, (3,), 2), has_steps=False).double().eval()
    )
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    if hasattr(model, "fit"):
        model.fit(torch.randn(20, 3).double(), torch.randn(20, 2).double())
    return model


@pytest.mark.parametrize("name", MODELS)
class TestEveryModel:
    @pytest.mark.parametrize("rows", [1, 7])
    def test_keeps_the_row_axis(self, name, rows):
        assert randomised(name)(torch.randn(rows, 3).double()).shape == (rows, 2)

    def test_is_rebuilt_from_json_and_weights(self, name):
        model, x = randomised(name), torch.randn(5, 3).double()
        twin = (
            build_for_examples(json.loads(json.dumps(complete({"name": name}, (3,), 2))), False)
            .double()
            .eval()
        )
        twin.load_state_dict(model.state_dict())
        assert torch.equal(twin(x), model(x))
        assert torch.equal(copy.deepcopy(model)(x), model(x))

    def test_refuses_an_empty_layer(self, name):
        with pytest.raises(ZooError, match="n_inputs=0"):
            build(complete({"name": name}, 0, 1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, {}) for name, model in MODELS.items() if getattr(model, "stackable", False)]
    + [("mlp", {"skip": True, "input_scale": True, "hidden_sizes": [3, 3]})],
)
def test_a_stack_computes_what_its_members_do(name, arguments):
    members, x = [randomised(name, **arguments) for _ in range(3)], torch.randn(3, 5, 3).double()
    expected = torch.stack([member(rows) for member, rows in zip(members, x, strict=True)])
    torch.testing.assert_close(Stack(members)(x), expected)


def test_a_mistyped_argument_gets_the_nearest():
    with pytest.raises(ZooError, match="'hidden_sizes'"):
        complete({"name": "mlp", "hidden_size": [3]}, 3, 1)


def test_importing_models_loads_nothing_heavier_than_torch():
    code = "import sys, zoo.models; sys.exit(bool({'lightning', 'hydra', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
