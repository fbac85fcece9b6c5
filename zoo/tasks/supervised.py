"""Learning targets from inputs."""

from typing import Any

from torch import Tensor

from zoo.errors import ZooError
from zoo.losses import Loss
from zoo.tasks.stack import Stack
from zoo.tasks.task import Batch, Task


class Supervised(Task):
    def __init__(self, stack: Stack, *, loss: Loss, label_smoothing: float = 0.0, **shared: Any) -> None:
        super().__init__(stack, **shared)
        self.loss, self.is_summed, self.label_smoothing = loss, loss.summed, label_smoothing

    def losses(self, batch: Batch) -> Tensor:
        targets = batch.targets
        if self.label_smoothing and self.training:
            targets = (1 - self.label_smoothing) * targets + self.label_smoothing / max(targets.shape[-1], 2)
        outputs = self.stack(batch.inputs)
        if outputs.shape != targets.shape:  # broadcasting would give a wrong loss
            raise ZooError(
                f"The model must give {tuple(targets.shape[1:])}, but gave {tuple(outputs.shape[1:])}."
            )
        return self.loss.mean(outputs, targets, batch.weights)

    def memory(self) -> dict[str, Any]:
        return dict(self.loss.named_buffers())

    def restore(self, memory: dict[str, Any]) -> None:
        for name, buffer in memory.items():
            setattr(self.loss, name, buffer)
