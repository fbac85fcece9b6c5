"""Each input's effect on each row's prediction: Shapley values (Strumbelj and Kononenko, 2010), by Captum."""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.predictor.fitted_model import BATCH_ROWS, SupervisedModel

VALUES_AT_ONCE = 2_000_000  # bounds the memory, whatever the width of the table
FEWEST_STEPS = 8  # from one reference row in one direction; a narrow table gets more orders to make them up


@dataclass
class Explainer:
    """Splits the gap between a row's prediction and the mean prediction of the `reference` rows.

    A walk turns a reference row into the row, one input at a time, and credits each input with the change in
    the prediction at its step. An effect is the mean credit over the walks. Each order of the inputs is also
    walked in reverse, which makes the effects exact where no three inputs act together. All rows take the
    same walks, so that a row's effects do not depend on the other rows.
    """

    model: SupervisedModel
    schema: Schema
    reference: Rows

    @cached_property
    def orders(self) -> Tensor:
        """Each input's place in each order that is walked, (orders, reference rows, inputs)."""
        n_inputs, generator = len(self.schema.inputs), torch.Generator().manual_seed(0)
        shuffled = torch.rand(
            len(self.reference), n_inputs, generator=generator, dtype=torch.float64
        ).argsort()
        # The three rotations of three inputs, and their reverses, are all the orders that there are.
        shifts = torch.arange(min(n_inputs, math.ceil(FEWEST_STEPS / n_inputs)))
        return (shuffled + shifts[:, None, None]) % n_inputs

    @property
    def predictions_per_row(self) -> int:
        return 2 * self.orders.shape[:2].numel() * (len(self.schema.inputs) + 1)

    def frame(self, rows: Rows, report: Callable[[float], None]) -> pd.DataFrame:
        """Return the columns that the user gets. `report` is told the share of the work that is done."""
        schema, predicted = self.schema, self.model.predict(rows)
        outputs = self._explained_outputs(predicted)
        bases = self.model.predict(self.reference).mean(0)[outputs]
        gaps = np.take_along_axis(predicted, outputs, 1) - bases
        effects = _adding_up(self.effects(rows, outputs, report), gaps)

        prefixes = ["base", *(f"effect_{column.name}" for column in schema.inputs)]
        names = pd.Index(np.transpose([schema.output_names(prefix) for prefix in prefixes]).ravel().tolist())
        if names.has_duplicates:
            raise ZooError(f"Two effects would be named {names[names.duplicated()][0]!r}. Rename a target.")
        values = np.concatenate([bases[..., None], effects], -1).reshape(len(rows), len(names))
        frame = pd.DataFrame(values, columns=names)
        if schema.labels:
            frame.insert(0, "explained", [f"p_{schema.labels[index]}" for index in outputs[:, 0]])
        return frame

    def effects(self, rows: Rows, outputs: np.ndarray, report: Callable[[float], None]) -> np.ndarray:
        """Return the effects on the outputs whose indices are given: (rows, k) -> (rows, k, inputs)."""
        n_inputs, n_walks = len(self.schema.inputs), 2 * self.orders.shape[:2].numel()
        width = max(n_inputs * outputs.shape[1], rows.numbers.shape[1] + rows.categories.shape[1])
        at_once = max(1, min(BATCH_ROWS, VALUES_AT_ONCE // width) // n_walks)
        starts = range(0, len(rows), at_once)
        steps, n_steps = itertools.count(1), len(starts) * (n_inputs + 1)
        effects = np.empty((*outputs.shape, n_inputs))
        for start in starts:
            part = slice(start, start + at_once)
            effects[part] = self._walk(rows[part], outputs[part], lambda: report(next(steps) / n_steps))
        return effects

    def _explained_outputs(self, predicted: np.ndarray) -> np.ndarray:
        """Return each row's indices of all the targets, of the positive class, or of the predicted class."""
        if len(self.schema.labels) > 2:
            return self.model.decision.decide(predicted)[:, None]
        indices = [self.schema.positive] if self.schema.labels else list(range(predicted.shape[1]))
        return np.tile(indices, (len(predicted), 1))

    def _walk(self, rows: Rows, outputs: np.ndarray, on_step: Callable[[], None]) -> np.ndarray:
        """Take all the walks of a few rows side by side, and return their effects (rows, k, inputs)."""
        with warnings.catch_warnings():  # in a notebook it asks for widgets, for a bar that is never shown
            warnings.filterwarnings("ignore", "IProgress not found")
            from captum.attr import ShapleyValueSampling  # here, since it takes a second to load

        shape = (len(rows), 2, *self.orders.shape)  # the second axis is the direction
        of_numbers, of_categories = self.schema.input_indices()
        outputs = outputs.repeat(math.prod(shape[1:-1]), 0)

        # Captum flips the same switch in all the walks at once, so each wires its inputs to them differently.
        switch_of_input = self.orders.expand(shape)
        switch_of_number = self.orders[..., of_numbers].expand(*shape[:-1], -1)
        switch_of_level = self.orders[..., of_categories].expand(*shape[:-1], -1)
        numbers, levels = rows.numbers[:, None, None, None], rows.categories[:, None, None, None]

        def predict(switches: Tensor) -> Tensor:
            """An input has the row's value where its switch is 1, and else the reference row's."""
            is_on = switches.view(shape).bool()
            mixed = Rows(
                numbers.where(is_on.gather(-1, switch_of_number), self.reference.numbers).flatten(0, -2),
                levels.where(is_on.gather(-1, switch_of_level), self.reference.categories).flatten(0, -2),
                torch.empty(len(switches), 0),
            )
            on_step()
            return torch.from_numpy(np.take_along_axis(self.model.predict(mixed), outputs, 1))

        # Switching the inputs off in some order retraces the walk that switches them on in the reverse one.
        ends = torch.tensor([1.0, 0.0]).view(2, 1, 1, 1).expand(shape).flatten(0, -2)
        with seeded():
            credits = ShapleyValueSampling(predict).attribute(ends, baselines=1 - ends, n_samples=1)
        by_switch = credits.view(*shape[:-1], -1, shape[-1]).double()
        by_input = by_switch.gather(-1, switch_of_input[..., None, :].expand_as(by_switch))
        forwards, backwards = by_input.mean((2, 3)).unbind(1)
        return ((forwards - backwards) / 2).numpy()


def _adding_up(effects: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Share what float32 rounding has lost among the effects (..., inputs) by size, so that 0 stays 0."""
    sizes = np.abs(effects)
    shares = sizes / sizes.sum(-1, keepdims=True).clip(1e-300)
    return effects + shares * (totals - effects.sum(-1))[..., None] + 0.0  # adding 0.0 turns -0.0 into 0.0
