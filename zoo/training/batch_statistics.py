"""The first steps of batch normalisation's running statistics."""

import lightning as L
from torch import nn


class UnbiasedStatistics(L.Callback):
    """Keep the running statistics of new layers at the plain mean of their first batches.

    They start at a variance of 1, which a momentum of 0.1 takes some fifty steps to forget. A shorter fit
    would leave a network that has learnt, but predicts poorly.
    """

    def __init__(self, network: nn.Module) -> None:
        layers = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
        self.momenta = {
            layer: layer.momentum for layer in layers if layer.momentum and layer.track_running_stats
        }

    def on_train_batch_start(self, trainer: L.Trainer, *_: object) -> None:
        for layer, momentum in self.momenta.items():
            if trainer.global_step < 1 / momentum:
                layer.momentum = max(momentum, 1 / (1 + int(layer.get_buffer("num_batches_tracked"))))

    def on_train_batch_end(self, *_: object) -> None:
        for layer, momentum in self.momenta.items():
            layer.momentum = momentum
