"""Growing a cascade-correlation network."""

from typing import cast

import torch
from torch import Tensor, nn

from zoo.losses import Loss
from zoo.models import CascadeCorrelation
from zoo.optim import RpropMinus
from zoo.tasks.stack import Stack
from zoo.tasks.supervised import Supervised
from zoo.tasks.task import Batch

CANDIDATE_STEPS, OUTPUT_STEPS = 200, 60


class Cascade(Supervised):
    """Each epoch but the first installs one unit, and each refits the output layer, on the full batch.

    Rprop and L-BFGS stand in for the paper's quickprop. Growth ends early once every class is right.
    """

    def __init__(self, stack: Stack, *, loss: Loss, weight_decay: Tensor | None, is_classes: bool) -> None:
        super().__init__(stack, loss=loss, optimizer=lambda _: None, weight_decay=weight_decay)
        self.network, self.is_classes = cast(CascadeCorrelation, stack.module), is_classes
        self.automatic_optimization = False

    def training_step(self, batch: Batch) -> Tensor:
        inputs, targets, weights, _ = (part[0] for part in batch)
        if self.current_epoch:
            features = self.network.features(inputs)
            outputs = self.network.read_out(features).detach().requires_grad_()
            (errors,) = torch.autograd.grad(self.loss(outputs, targets, weights), outputs)
            self.network.install(*self.best_candidate(features, errors))

        features = self.network.features(inputs)
        self.fit_outputs(features, targets, weights)
        outputs = self.network.read_out(features).detach()
        loss = self.loss.mean(outputs, targets, weights)
        self.train_loss.update(loss, batch.n_rows)
        if self.is_classes and torch.equal(_winners(outputs), _winners(targets)):
            self.trainer.should_stop = True
        return loss

    def best_candidate(self, features: Tensor, errors: Tensor) -> tuple[Tensor, Tensor]:
        """Train the pool, as one layer, to covary with the remaining errors. Gives the best one's weights."""
        errors = errors - errors.mean(0)
        # Units start with varied steepness, so that some in the pool can cut out a narrow region.
        pool = nn.Linear(features.shape[1], self.network.candidates).to(features)
        with torch.no_grad():
            steepness = torch.logspace(-0.5, 0.5, len(pool.weight)).to(features)
            pool.weight.uniform_(-1, 1).mul_(steepness[:, None])
            pool.bias.uniform_(-1, 1).mul_(steepness)

        def covariances() -> Tensor:
            return (errors.T @ self.network.activation(pool(features))).abs().sum(0)

        optimizer = RpropMinus(pool.parameters(), step_sizes=(1e-6, 0.2))
        for _ in range(CANDIDATE_STEPS):
            optimizer.zero_grad()
            (-covariances().sum()).backward()
            optimizer.step()
        best = covariances().argmax()
        return pool.weight[best], pool.bias[best]

    def fit_outputs(self, features: Tensor, targets: Tensor, weights: Tensor) -> None:
        head = self.network.head
        optimizer = torch.optim.LBFGS(
            head.parameters(), max_iter=OUTPUT_STEPS, history_size=10, line_search_fn="strong_wolfe"
        )

        def closure() -> Tensor:
            optimizer.zero_grad()
            loss = self.loss.mean(self.network.read_out(features), targets, weights)
            if self.weight_decay is not None:
                loss = loss + self.weight_decay[0] / 2 * head.weight.square().sum()
            loss.backward()
            return loss

        optimizer.step(closure)


def _winners(codes: Tensor) -> Tensor:
    return codes.argmax(-1) if codes.shape[-1] > 1 else codes[..., 0] > 0
