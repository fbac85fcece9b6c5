"""The stages that learn without labels: a whole autoencoder or RBM, or a stack of them layer by layer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from torch import Tensor, nn

from zoo._utils.lookup import resolve
from zoo.corruption import CORRUPTIONS
from zoo.data.rows import Rows
from zoo.errors import ZooError, choose
from zoo.losses import CrossEntropy, Loss, SquaredError
from zoo.models.units import Binary
from zoo.sampling import SAMPLERS, Sampler
from zoo.settings import Stage
from zoo.tasks.energy import Energy
from zoo.tasks.reconstruction import Reconstruction
from zoo.tasks.stack import Stack
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.members import Member
from zoo.training.precomputing import network_inputs
from zoo.training.stages import Plan, StageRunner

START_ROWS = 10_000
LOSSES: dict[str, Callable[[], Loss]] = {"squared_error": SquaredError, "cross_entropy": CrossEntropy}


class UnsupervisedRunner(StageRunner):
    """With `is_first`, the layers are new, and their biases start from the data."""

    def __init__(self, stage: Stage, trainer: Mapping[str, Any], is_first: bool) -> None:
        super().__init__(stage, trainer)
        self.is_first = is_first
        if self.optimization.needs_full_batch and (stage.noise or stage.task == "energy"):
            cause = "noise" if stage.noise else "sampling"
            raise ZooError(
                f"{self.optimization.name} needs the same loss at every step, but {cause} draws a new "
                "one. Use Adam or SGD."
            )

    def check(self, network: nn.Module, is_classes: bool) -> None:
        """Its settings are checked as it is made."""

    def run(
        self,
        members: Sequence[Member],
        data: Rows,
        context: RunContext = RunContext(),
    ) -> list[Curve]:
        """A layerwise stage gives the members' curves for the first layer, then the second, and so on."""
        networks: list[Any] = [member.network for member in members]
        depth, curves = len(_layers(networks[0])), []
        for level in range(depth):
            layers = [_layer_of(member, level) for member in members]
            for layer in layers if self.is_first else ():
                sample = layer.train[:: math.ceil(len(layer.train) / START_ROWS)]
                layer.network.start_from(network_inputs(layer, data, sample))  # type: ignore[operator]
            if self.stage.layerwise:
                curves += super().run(
                    layers, data, context.part(level / depth, (level + 1) / depth, name=level + 1)
                )
        if not self.stage.layerwise:
            curves = super().run(members, data, context)
        for network in networks:
            if hasattr(network, "unroll"):
                network.unroll()
        return curves


class ReconstructionRunner(UnsupervisedRunner):
    def __init__(self, stage: Stage, trainer: Mapping[str, Any], is_first: bool) -> None:
        super().__init__(stage, trainer, is_first)
        self.corruption = None
        if stage.noise:
            function, arguments = resolve("noise", {"name": "masking"} | stage.noise, CORRUPTIONS)
            level = arguments.get("level", 0)
            is_share = function in (CORRUPTIONS["masking"], CORRUPTIONS["salt_and_pepper"])
            if function in CORRUPTIONS.values() and not (
                isinstance(level, int | float) and 0 <= level < (1 if is_share else math.inf)
            ):
                raise ZooError(f"The noise's level must be 0 or more, and a share under 1; got {level!r}.")
            self.corruption = partial(function, **arguments)

    def task(self, stack: Stack, members: Sequence[Member], plan: Plan) -> Reconstruction:
        first = _layers(members[0].network)[0]
        is_logistic = isinstance(first.output.function, nn.Sigmoid)
        loss = choose(
            "loss of a reconstruction",
            self.stage.loss or ("cross_entropy" if is_logistic else "squared_error"),
            LOSSES,
        )()
        if loss.takes_logits and not is_logistic:
            raise ZooError(
                "Cross-entropy needs logistic outputs: model.output=logistic and, in a stack, logistic units."
            )
        form = members[0].inputs.natural_shape
        return Reconstruction(
            stack,
            loss=loss,
            corrupt=self.corruption and partial(_corrupted, self.corruption, form),
            sparsity=self.stage.sparsity,
            sparsity_weight=self.stage.sparsity_weight,
            **self.shared(members, plan),
        )


class EnergyRunner(UnsupervisedRunner):
    def __init__(self, stage: Stage, trainer: Mapping[str, Any], is_first: bool) -> None:
        super().__init__(stage, trainer, is_first)
        self.sampler, self.top_sampler = _sampler(stage.sampler), _sampler(stage.top_sampler or stage.sampler)

    def task(self, stack: Stack, members: Sequence[Member], plan: Plan) -> Energy:
        # A likelihood is of binary states. Pretraining only wants features, and those gain from the shades.
        binarise = isinstance(members[0].network.visible, Binary) and not self.stage.layerwise
        binarise &= not members[0].inputs.is_binary
        sampler = self.top_sampler() if members[0].is_top else self.sampler()
        return Energy(stack, sampler=sampler, binarise=binarise, **self.shared(members, plan))


def _layers(network: Any) -> Any:
    return getattr(network, "layers", [network])


def _layer_of(member: Member, level: int) -> Member:
    """One layer of its network, as a member that reads the outputs of the layers below."""
    network: Any = member.network
    layers, below = _layers(network), partial(network.encode, depth=level) if level else None
    return replace(member, network=layers[level], below=below, is_top=level == len(layers) - 1)


def _sampler(spec: Mapping[str, Any]) -> Callable[[], Sampler]:
    """Each fit needs chains of its own."""
    factory, arguments = resolve("sampler", {"name": "cd", **spec}, SAMPLERS)
    try:
        factory(**arguments)
    except (ValueError, TypeError) as error:
        raise ZooError(f"Cannot set up the sampler {spec}: {error}") from error
    return partial(factory, **arguments)


def _corrupted(corruption: Callable[[Tensor], Tensor], shape: tuple[int, ...], x: Tensor) -> Tensor:
    """A user's function gets a copy, as (rows, inputs) or as (images, channels, height, width)."""
    given = x.flatten(0, 1).unflatten(-1, shape).clone()
    result = corruption(given)
    if not isinstance(result, Tensor) or result.shape != given.shape:
        raise ZooError(
            f"The noise function must give a tensor of the shape that it gets, {tuple(given.shape)}."
        )
    return result.reshape(x.shape)
