"""Growing a cascade-correlation network."""

from typing import Self, cast

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.losses import Loss
from zoo.models import CascadeCorrelation
from zoo.optim import RpropMinus
from zoo.tasks.batch import Batch
from zoo.tasks.stack import Stack
from zoo.tasks.stage_loss import make_loss
from zoo.tasks.targets import winners
from zoo.tasks.task import StageFit, Task

CANDIDATE_STEPS, OUTPUT_STEPS = 200, 60


class Cascade(Task):
    """Grow a network in a recipe: each epoch but the first installs a unit, and each refits the outputs.

    So a stage's `patience` counts units that did not help. Rprop and L-BFGS stand in for the paper's
    quickprop, on the full batch. Growth ends early once every class is right.
    """

    searches_line = True

    def __init__(self, stack: Stack, *, loss: Loss, is_classes: bool) -> None:
        super().__init__(stack)
        self.loss, self.is_classes = loss, is_classes
        self.automatic_optimization = False

    @classmethod
    def from_stage(cls, fit: StageFit) -> Self:
        loss = make_loss(fit.stage, CascadeCorrelation, fit.is_classes)
        if not loss.is_fixed:
            raise ZooError(
                f"CascadeCorrelation fits its outputs by a line search, which {fit.stage.loss} misleads."
            )
        return cls(fit.stack, loss=loss, is_classes=fit.is_classes)

    @property
    def network(self) -> CascadeCorrelation:
        return cast(CascadeCorrelation, self.stack.module)

    @staticmethod
    def full_batch_epochs(network: nn.Module) -> int:
        cascade = cast(CascadeCorrelation, network)
        return cascade.max_hidden - int(cascade.n_hidden) + 1

    def configure_optimizers(self) -> None:
        """Each step makes optimisers of its own."""

    def losses(self, batch: Batch) -> Tensor:
        outputs = self.model(batch.inputs)
        self.score_members(outputs, batch)
        return self.loss.mean(outputs, batch.targets, batch.weights)

    def training_step(self, batch: object, batch_idx: int = 0) -> Tensor:
        assert isinstance(batch, Batch)
        inputs, targets, weights = batch.inputs[0], batch.targets[0], batch.weights[0]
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
        self.score_members(outputs[None], batch)
        if self.is_classes and torch.equal(winners(outputs), winners(targets)):
            self.trainer.should_stop = True
        return loss

    def best_candidate(self, features: Tensor, errors: Tensor) -> tuple[Tensor, Tensor]:
        """Train the pool, as one layer, to covary with the errors. Return the best unit's weight and bias."""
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
            if self.decay:
                loss = loss + self.decay.rates[0] / 2 * head.weight.square().sum()
            loss.backward()
            return loss

        optimizer.step(closure)
