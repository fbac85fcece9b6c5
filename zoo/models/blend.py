"""An ensemble together with models of other kinds, which make other mistakes."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from zoo.models.ensemble import Ensemble
from zoo.models.network import dtype_of
from zoo.models.solving import log_probabilities, minimise, summed_cross_entropy

TRUST = 0.2  # in the left-out rows' likelihood. Each part has made choices on them, so they flatter it.
STIFFNESS = 30.0  # of the prior that holds the log of the sharpness at 0
LEAST_RATE = 1e-3  # as a share of the mean
LEAST_SHARE = 1e-3  # of a class, in a vote

torch.fx.wrap(log_probabilities)  # it asks for a shape, as the wrapped functions below do


class Blend(Ensemble):
    """A weighted mean of an ensemble and other models (Breiman, 1996): (..., n_inputs) -> (..., n_outputs).

    Numbers are averaged as they are, and logits as probabilities, which are then sharpened or softened. The
    shares start equal, and `calibrate` moves them as far as left-out rows bear out.

    Args:
        members: The ensemble's networks. Their mean is the first part.
        others: The further parts, which take the same inputs.
        logits: Whether the outputs are logits.
        temperature: What the members' logits, and so the blend's, are divided by to give probabilities.
        log_rates: Whether the members' outputs, and so the blend's, are logs of what the others give.
        signed: For each of the others, whether it estimates -1 and +1 for classes instead of giving logits.

    Example:
        >>> members = [MLP(n_inputs=4, n_outputs=1) for _ in range(5)]
        >>> model = Blend(members, [RBFNetwork(n_inputs=4, n_outputs=1)])
        >>> model(torch.rand(3, 4)).shape, len(model.members), model.shares.tolist()
        (torch.Size([3, 1]), 5, [0.5, 0.5])
    """

    def __init__(
        self,
        members: Iterable[nn.Module],
        others: Iterable[nn.Module],
        *,
        logits: bool = False,
        temperature: float = 1.0,
        log_rates: bool = False,
        signed: Sequence[bool] = (),
    ) -> None:
        super().__init__(members, logits=logits, temperature=temperature)
        self.others, self.log_rates = nn.ModuleList(others), log_rates
        self.signed = list(signed) or [False] * len(self.others)
        dtype = dtype_of(self.members)
        self.share_logits = nn.Parameter(torch.zeros(1 + len(self.others), dtype=dtype))
        self.log_sharpness = nn.Parameter(torch.zeros((), dtype=dtype), requires_grad=logits)

    @property
    def shares(self) -> Tensor:
        """The share of the ensemble, and then of each of the others."""
        return self.share_logits.detach().softmax(0)

    def forward(self, x: Tensor) -> Tensor:
        ensemble = super().forward(x)
        if not self.others:
            return ensemble
        return self.mix(
            [ensemble, *(other(x.to(dtype_of(other))).to(ensemble.dtype) for other in self.others)]
        )

    def mix(self, outputs: Sequence[Tensor]) -> Tensor:
        """Combine the outputs of the ensemble and of each of the others, each (..., n_outputs)."""
        return self._mixed(self._comparable(outputs), outputs[0].shape[-1])

    def calibrate(self, outputs: Sequence[Tensor], y: Tensor, weights: Tensor) -> None:
        """Fit the shares and the sharpness.

        Args:
            outputs: What `mix` takes, for rows that no part was fitted on.
            y: Their targets, (rows, n_outputs): numbers, 0 or 1 for a single logit, or one-hot.
            weights: How much each row counts, with a mean of 1, (rows,).
        """
        parts = self._comparable(outputs)

        # A member that has seen four fifths of the rows gets classes wrong that the ensemble would not.
        prior = y.new_tensor([2.0 if self.logits else 1.0, *[1.0] * len(self.others)])

        def cost() -> Tensor:
            mixed = self._mixed(parts, y.shape[1])
            if self.logits:
                misfit = summed_cross_entropy(mixed / self.temperature, y, weights)
            else:  # of normal errors whose variance is not known
                squares = weights @ ((mixed.exp() if self.log_rates else mixed) - y).square()
                misfit = len(y) / 2 * (squares + 1e-12).log().sum()
            priors = (
                STIFFNESS * self.log_sharpness.square() - prior @ self.share_logits.log_softmax(0) / TRUST
            )
            return (misfit + priors) / len(y)

        minimise(cost, [parameter for parameter in self.parameters(recurse=False) if parameter.requires_grad])

    def replace_head(self, n_outputs: int) -> None:
        """Give each member a new head of zeros. The others were solved for the old target, and go."""
        super().replace_head(n_outputs)
        self.others, self.signed = nn.ModuleList(), []
        self.share_logits = nn.Parameter(self.share_logits.new_zeros(1), requires_grad=False)
        self.log_sharpness.requires_grad_(False)

    def _comparable(self, outputs: Sequence[Tensor]) -> Tensor:
        """Stack the parts on a last axis: as numbers, or as logs of probabilities or of rates."""
        first, *others = outputs
        if self.logits:
            others = [
                _log_votes(x) if signed else log_probabilities(x)
                for x, signed in zip(others, self.signed, strict=True)
            ]
            first = log_probabilities(first / self.temperature)
        elif self.log_rates:
            others = [x.clamp(min=LEAST_RATE).log() for x in others]
        return torch.stack([first, *others], -1)

    def _mixed(self, parts: Tensor, n_outputs: int) -> Tensor:
        if not (self.logits or self.log_rates):
            return (parts * self.share_logits.softmax(0)).sum(-1)
        mixed = (parts + self.share_logits.log_softmax(0)).logsumexp(-1)
        if self.log_rates:
            return mixed
        return self.temperature * self.log_sharpness.exp() * _as_logits(mixed, n_outputs)


@torch.fx.wrap
def _as_logits(logs: Tensor, n_outputs: int) -> Tensor:
    """Map logs of probabilities (..., classes) to (..., n_outputs). Two classes may share one logit."""
    return logs[..., 1:] - logs[..., :1] if n_outputs == 1 else logs


@torch.fx.wrap
def _log_votes(signed: Tensor) -> Tensor:
    """Turn estimates of -1 and +1 into the logs of probabilities, (..., classes)."""
    signed = torch.cat([-signed, signed], -1) if signed.shape[-1] == 1 else signed
    return ((signed + 1.0) / 2.0).clamp(min=LEAST_SHARE).log().log_softmax(-1)
