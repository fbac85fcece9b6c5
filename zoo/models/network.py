from torch import Tensor, nn

HEADS = ("head", "skip")  # the layers that write to the outputs


class Network(nn.Module):
    """What every network shares: a body that makes `features`, and a linear `head` that reads them."""

    def features(self, x: Tensor) -> Tensor:
        """What the head reads: the last hidden layer or, if there is none, the inputs."""
        raise NotImplementedError

    def heads(self) -> dict[str, nn.Linear]:
        """The head, and the `skip` path from the inputs if there is one."""
        return {name: layer for name in HEADS if isinstance(layer := getattr(self, name, None), nn.Linear)}

    def replace_head(self, n_outputs: int) -> None:
        """Keep the body, under new outputs. They start at zero, so that no noise flows back into it."""
        for name, old in self.heads().items():
            setattr(self, name, zero_layer(old.in_features, n_outputs, old.weight, old.bias is not None))


def zero_layer(n_inputs: int, n_outputs: int, like: Tensor, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs, bias, like.device, like.dtype)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def is_head(parameter_name: str) -> bool:
    return any(part in HEADS for part in parameter_name.split("."))
