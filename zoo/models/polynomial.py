"""Polynomial regression, solved in closed form."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.models.network import Network
from zoo.models.shapes import check_width
from zoo.models.spec import ModelSpec


class Polynomial(Network):
    """Least squares on a polynomial of each input: (..., n_inputs) -> (..., n_outputs).

    It is R's y ~ poly(a, degree) + poly(b, degree) + ..., so inputs do not interact. The basis is orthonormal
    over the training rows, by the three-term recurrence (Forsythe, 1957), because raw powers lose their
    accuracy from about degree 3.

    Args:
        n_inputs: The width of a row.
        n_outputs: The width of a target.
        degree: The highest power. An input with m distinct values gets at most degree m - 1.

    Example:
        >>> model, x = Polynomial(n_inputs=1, n_outputs=1, degree=2), torch.arange(5.0)[:, None]
        >>> left_out = model.fit(x, x**2)
        >>> round(model(torch.tensor([6.0])).item())
        36
    """

    spec = ModelSpec(fit="closed_form", loss="squared_error", leaves_one_out=True)
    centres: Tensor
    norms: Tensor

    def __init__(self, *, n_inputs: int, n_outputs: int, degree: int = 2) -> None:
        super().__init__()
        if min(n_inputs, n_outputs) < 1 or not isinstance(degree, int) or degree < 1:
            raise ValueError(f"Each must be a whole number from 1; got {n_inputs=}, {n_outputs=}, {degree=}.")
        self.register_buffer("centres", torch.zeros(degree, n_inputs))
        self.register_buffer("norms", torch.ones(degree, n_inputs))  # 0 from where an input's degrees run out
        self.head = nn.Linear(degree * n_inputs, n_outputs)

    def basis(self, x: Tensor, *, fit: bool = False) -> Tensor:
        """Return each input's polynomials: (..., n_inputs) -> (..., degree * n_inputs).

        They follow p[j+1] = ((x - centre[j]) p[j] - norm[j-1] p[j-1]) / norm[j]. With `fit`, the centres and
        the norms are first set from these rows.
        """
        check_width(x, self.centres.shape[1])
        terms, behind = [torch.ones_like(x)], torch.zeros_like(x)
        n_distinct = 1 + (x.sort(0).values.diff(dim=0) != 0).sum(0) if fit else 0
        for j, (centre, norm) in enumerate(zip(self.centres, self.norms, strict=True)):
            if fit:
                centre.copy_((x * terms[-1].square()).mean(0))
            ahead = (x - centre) * terms[-1] - behind
            if fit:
                norm.copy_(ahead.square().mean(0).sqrt() * (j + 1 < n_distinct))
            behind = norm * terms[-1]
            terms.append(ahead * torch.where(norm > 0, 1 / norm, 0))
        return torch.cat(terms[1:], -1)

    def features(self, x: Tensor) -> Tensor:
        return self.basis(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.basis(x))

    @torch.no_grad()
    def fit(self, x: Tensor, y: Tensor, weights: Tensor | None = None) -> Tensor:
        """Set the basis and solve for the coefficients: x (rows, n_inputs), y (rows, n_outputs).

        Return each row's outputs by a fit without it, (rows, n_outputs), as `leave_one_out` derives them.
        """
        design = F.pad(self.basis(x, fit=True), (0, 1), value=1)
        root = 1 if weights is None else weights.sqrt()[:, None]
        inverse = torch.linalg.pinv(root * design)
        coefficients = inverse @ (root * y)
        self.set_coefficients(coefficients)
        return y - _left_out_residuals(y - design @ coefficients, root * design, inverse)

    @torch.no_grad()
    def set_coefficients(self, coefficients: Tensor) -> None:
        """Set the head from coefficients (degree * n_inputs + 1, n_outputs), with the intercepts last."""
        self.head.weight.copy_(coefficients[:-1].T)
        self.head.bias.copy_(coefficients[-1])

    @torch.no_grad()
    def leave_one_out(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Return, for each row that it was fitted on, the residual and the coefficients of a fit without it.

        With leverage h, a residual e becomes e / (1 - h). Both are NaN for a row that alone determines
        a coefficient. Their shapes are (rows, n_outputs) and (rows, degree * n_inputs + 1, n_outputs).
        """
        design = F.pad(self.basis(x), (0, 1), value=1)
        inverse = torch.linalg.pinv(design)
        coefficients = inverse @ y
        residuals = _left_out_residuals(y - design @ coefficients, design, inverse)
        return residuals, coefficients - inverse.T[:, :, None] * residuals[:, None]


def _left_out_residuals(residuals: Tensor, design: Tensor, inverse: Tensor) -> Tensor:
    """Divide each row's residuals by 1 - its leverage, given the design matrix and its pseudo-inverse."""
    leverage = (design * inverse.T).sum(1, keepdim=True)
    return residuals / (1 - leverage).where(leverage < 1 - 1e-7, torch.nan)
