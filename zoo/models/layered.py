"""What autoencoders and deep belief networks share: layers that learn without labels, under a head."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import compress, pairwise
from typing import Generic, Self, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo._utils.draws import uniform_like
from zoo.models.activations import Activation
from zoo.models.network import Network, zero_layer
from zoo.models.shapes import check_width

SAMPLE = 256  # of each parameter's values are watched for a change


class Pretrainable(nn.Module):
    """A layer that can learn without labels: an RBM or a shallow autoencoder."""

    @property
    def is_new(self) -> bool:
        """Whether it has never trained, and so still has zeros for biases."""
        return not any(parameter.any() for parameter in self.parameters() if parameter.dim() == 1)

    def encode(self, x: Tensor, /) -> Tensor:
        """Return the code of each row: (..., n_inputs) -> (..., n_hidden)."""
        raise NotImplementedError

    def decode(self, code: Tensor, /) -> Tensor:
        """Return the row that each code stands for: (..., n_hidden) -> (..., n_inputs)."""
        raise NotImplementedError

    def encoder(self) -> tuple[Tensor, Tensor]:
        """Return the weight and the bias of a linear layer that gives the code before its activation."""
        raise NotImplementedError

    def start_from(self, x: Tensor, /) -> None:
        """Set the biases to suit the training rows (rows, n_inputs), before pretraining."""
        raise NotImplementedError


LayerT = TypeVar("LayerT", bound=Pretrainable)


class Dropout(nn.Dropout):
    """Does what `nn.Dropout` does in half the time on a CPU, where that costs as much as a layer."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p):
            return x
        return (x * uniform_like(x).ge_(self.p).div_(1 - self.p)).to(x.dtype)


class Layered(Network, Generic[LayerT]):
    """Layers that each `encode` their input and `decode` it again: (..., n_inputs) -> (..., n_outputs).

    With no outputs, `forward` gives the reconstruction. With a head, it runs `hidden`, a feed-forward copy of
    the layers. Learning labels trains that copy, so the layers go on reconstructing and sampling as they were
    pretrained to. The dropouts act on the copy alone.

    `hidden` starts with weights that suit training from scratch. Until it is itself trained, it takes over
    the weights of any layer that changes, so fine-tuning starts from the pretrained layers, however they
    were pretrained. Once fine-tuned, it is never overwritten.
    """

    _samples: Tensor

    def __init__(
        self,
        layers: Sequence[LayerT],
        sizes: Sequence[int],
        activations: Sequence[str],
        n_outputs: int,
        dropout: float,
        input_dropout: float,
    ) -> None:
        super().__init__()
        if not (0 <= dropout < 1 and 0 <= input_dropout < 1):
            raise ValueError(f"Dropout is at least 0 and under 1; got {dropout=}, {input_dropout=}.")
        self.layers = cast(list[LayerT], nn.ModuleList(layers))
        self.sizes, self.activations = tuple(sizes), nn.ModuleList(map(Activation, activations))
        self.dropout, self.input_dropout = Dropout(dropout), Dropout(input_dropout)
        self.hidden = nn.ModuleList()
        self.head: nn.Linear | None = None
        self._is_following = True  # whether `hidden` has yet to be fine-tuned
        self.register_state_dict_pre_hook(_before_saving)
        self.register_load_state_dict_post_hook(_after_loading)
        if n_outputs:
            self._add_hidden()
            self.replace_head(n_outputs)

    def encode(self, x: Tensor, depth: int | None = None) -> Tensor:
        """Return the code, or the outputs of the first `depth` layers: (..., n_inputs) -> (..., units)."""
        for layer in self.layers[:depth]:
            x = layer.encode(x)
        return x

    def decode(self, code: Tensor) -> Tensor:
        """Return the row that each code stands for: (..., code units) -> (..., n_inputs)."""
        for layer in reversed(self.layers):
            code = layer.decode(code)
        return code

    def reconstruct(self, x: Tensor) -> Tensor:
        """Encode the rows and decode them again: (..., n_inputs) -> (..., n_inputs)."""
        return self.decode(self.encode(x))

    def features(self, x: Tensor) -> Tensor:
        if not self.head:
            return self.encode(x)
        check_width(x, self.sizes[0])
        if self._is_following:
            is_compiling = torch.compiler.is_compiling() and not torch.compiler.is_exporting()
            (torch.compiler.disable(self.follow_layers) if is_compiling else self.follow_layers)()
        x = self.input_dropout(x)
        for layer, activation in zip(self.hidden, self.activations, strict=True):
            x = self.dropout(activation(layer(x)))
        return x

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x)) if self.head else self.reconstruct(x)

    def replace_head(self, n_outputs: int) -> None:
        if not self.hidden:
            self._add_hidden()
            self.unroll()
        self.head = zero_layer(self.sizes[-1], n_outputs, next(self.hidden.parameters()))

    def train(self, mode: bool = True) -> Self:
        self.follow_layers()
        return super().train(mode)

    @property
    def is_fine_tuned(self) -> bool:
        """Whether `hidden` has learnt from labels, and so no longer follows the layers."""
        self.follow_layers()
        return not self._is_following

    def unroll(self) -> None:
        """Copy every layer into `hidden` now, even over fine-tuned weights, to start fine-tuning afresh."""
        if self.hidden:
            self._copy_layers([True] * len(self.layers))

    def follow_layers(self, *, is_loaded: bool = False) -> None:
        """Copy into `hidden` the layers that have changed, unless `hidden` has been fine-tuned.

        The network calls this itself before it runs or is saved, and no longer once it is fine-tuned.
        `is_loaded` says that the weights were just loaded, which is not pretraining.
        """
        if not (self._is_following and self.hidden) or torch.compiler.is_exporting():
            return
        if not all(isinstance(p, nn.Parameter) and not p.is_meta for p in self.parameters()):
            return  # torch.func has put other tensors in their place, or they have no values
        has_changed = (self._sample_weights() != self._samples).any(1).tolist()
        layers_changed, hidden_changed = has_changed[: len(self.layers)], any(has_changed[len(self.layers) :])
        if hidden_changed and not all(map(_is_untrained, self.hidden, self.layers)):
            self._is_following = False
        elif any(has_changed):
            self._copy_layers([changed and not (is_loaded and hidden_changed) for changed in layers_changed])

    def _copy_layers(self, is_wanted: Sequence[bool]) -> None:
        """Copy in place, so that an optimiser which was made beforehand still holds the right parameters."""
        for linear, layer in compress(zip(self.hidden, self.layers, strict=True), is_wanted):
            for name, value in _encoder_state(layer).items():
                linear.state_dict()[name].copy_(value)
        self._samples.copy_(self._sample_weights())
        self._is_following = True

    def _sample_weights(self) -> Tensor:
        """Return some weights of each of `layers` and `hidden`, enough to tell when one has changed."""
        rows = [
            torch.cat([p.detach().flatten()[:: 1 + p.numel() // SAMPLE] for p in layer.parameters()])
            for layer in (*self.layers, *self.hidden)
        ]
        return torch.stack([F.pad(row, (0, 4 * SAMPLE - len(row))) for row in rows])

    def _add_hidden(self) -> None:
        """Add `hidden`, with weights that suit training from scratch, centred on what logistic units give."""
        like, is_logistic = next(self.parameters()), False
        for (n_in, n_out), activation in zip(pairwise(self.sizes), self.activations, strict=True):
            self.hidden.append(layer := zero_layer(n_in, n_out, like))
            draw_weights(layer.weight, activation)
            if is_logistic:
                layer.bias.data = -layer.weight.data.sum(1) / 2
            is_logistic = isinstance(activation.function, nn.Sigmoid)
        # A buffer follows the weights to another device or dtype. This one is not saved.
        self.register_buffer("_samples", self._sample_weights(), persistent=False)


def _before_saving(network: Layered[LayerT], *_: object) -> None:
    network.follow_layers()


def _after_loading(network: Layered[LayerT], *_: object) -> None:
    network._is_following = True  # until it has seen whether the new weights are fine-tuned
    network.follow_layers(is_loaded=True)


def _encoder_state(layer: Pretrainable) -> dict[str, Tensor]:
    """Return a layer's encoder as the state of an `nn.Linear`."""
    weight, bias = deepcopy(layer).encoder()  # while torch.fx traces, only a copy gives values
    return {"weight": weight.detach(), "bias": bias.detach()}


def _is_untrained(linear: nn.Module, layer: Pretrainable) -> bool:
    """Return whether a layer of `hidden` still has its starting biases, or is an exact copy of `layer`."""
    state = linear.state_dict()
    if not isinstance(linear, nn.Linear) or state.keys() != {"weight", "bias"}:  # stacked, pruned or the like
        return False
    weight, bias = state["weight"], state["bias"]
    is_as_drawn = not bias.any() or torch.allclose(bias, -weight.sum(1) / 2, atol=1e-6)
    return is_as_drawn or all(torch.equal(state[name], x) for name, x in _encoder_state(layer).items())


def draw_weights(weight: Tensor, activation: nn.Module) -> None:
    """Draw Glorot and Bengio's (2010) starting weights, four times as wide for logistic units."""
    nn.init.xavier_uniform_(weight, 4 if isinstance(activation.function, nn.Sigmoid) else 1)


def layer_sizes(n_inputs: int, hidden_sizes: Sequence[int]) -> list[int]:
    """Check the sizes, and return the width of the input followed by that of each layer."""
    if not isinstance(hidden_sizes, Sequence) or isinstance(hidden_sizes, str) or not hidden_sizes:
        raise ValueError(f"hidden_sizes is a list such as [64,8]; got {hidden_sizes!r}.")
    if not all(isinstance(size, int) and size > 0 for size in [n_inputs, *hidden_sizes]):
        raise ValueError(f"Every layer needs a unit; got {n_inputs=}, {hidden_sizes=}.")
    return [n_inputs, *hidden_sizes]
