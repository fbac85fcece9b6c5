"""Models by name, for use in your own PyTorch code."""

from pathlib import Path
from typing import Any

from torch import nn

from zoo.errors import ZooError, check_arguments, suggestion
from zoo.models.registry import MODELS, build
from zoo.models.spec import spec_of
from zoo.pretrained import cards


def list_models(pretrained: bool = False) -> list[str]:
    """Return the names that `create_model` takes.

    Args:
        pretrained: Whether to list only those that come with weights.
    """
    return [*cards()] if pretrained else [*MODELS | cards()]


def create_model(
    name: str | Path, *, n_outputs: int | None = None, module: type[nn.Module] | None = None, **arguments: Any
) -> nn.Module:
    """Return a plain `nn.Module`: a new one of an architecture, or a saved one with its weights.

    A saved model comes in eval mode. One of images takes what torchvision's `ToTensor()` gives, floats from
    0 to 1 as (images, channels, height, width). One of a table takes what `zoo.load(name).transform` gives.
    "forecaster" is the trained one, and takes raw histories; `zoo.models.QuantileForecaster()` is a new one.

    Args:
        name: A name from `list_models`, a run folder, or a backbone such as "timm/resnet18.a1_in1k".
        n_outputs: The number of outputs. A saved model that has another number gets a new head.
        module: The class of a saved model whose architecture is your own.
        **arguments: Those of a new model's class in `zoo.models`.

    Example:
        >>> create_model("lenet5-mnist", n_outputs=3)(torch.rand(8, 1, 28, 28)).shape
        torch.Size([8, 3])
        >>> create_model("mlp", n_inputs=4, n_outputs=2)(torch.rand(8, 4)).shape
        torch.Size([8, 2])
    """
    if isinstance(name, str) and name.lower() in MODELS.keys() - cards().keys():
        return _new_model(name.lower(), n_outputs, arguments)
    if str(name).lower() not in cards() and len(Path(name).parts) == 1 and not Path(name).exists():
        raise ZooError(f"Unknown model {str(name)!r}. {suggestion(name, list_models())}")
    if arguments:
        raise ZooError(f"A saved model keeps its architecture, so it takes no {next(iter(arguments))}.")
    from zoo.kinds import load  # here, since a new model need not wait for pandas

    predictor = load(name, module)
    if n_outputs in (None, predictor.architecture.get("n_outputs")):
        return predictor.module.eval()
    return _with_new_head(predictor.module, n_outputs).eval()


def _new_model(name: str, n_outputs: int | None, arguments: dict[str, Any]) -> nn.Module:
    """An RBM is built with no head, and calls its inputs `n_visible`; it takes the usual names too."""
    is_supervised = spec_of(MODELS[name]).supervised
    if not is_supervised and "n_inputs" in arguments:
        arguments["n_visible"] = arguments.pop("n_inputs")
    if is_supervised and n_outputs is not None:
        arguments["n_outputs"] = n_outputs
    check_arguments(name, MODELS[name], arguments)
    model = build({"name": name, **arguments})
    return model if is_supervised or not n_outputs else _with_new_head(model, n_outputs)


def _with_new_head(model: nn.Module, n_outputs: object) -> nn.Module:
    if not (isinstance(n_outputs, int) and n_outputs > 0):
        raise ZooError(f"n_outputs must be a whole number, 1 or more; got {n_outputs!r}.")
    if spec_of(model).input == "history":
        raise ZooError("A forecaster gives its own quantiles for any horizon. Leave out n_outputs.")
    replace_head = getattr(model, "replace_head", None)
    if not callable(replace_head):
        raise ZooError(f"{type(model).__name__} has no head to replace. Leave out n_outputs.")
    replace_head(n_outputs)
    return model
