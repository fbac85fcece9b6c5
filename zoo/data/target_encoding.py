"""Columns of text or of very many levels as a few dense inputs: what a ridge model makes of them.

Such a column would be thousands of inputs. A network gets its *scores* instead: the column's part in the
ridge model's prediction of each output.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from zoo.data.column import Column
from zoo.data.grouping import Grouping
from zoo.data.ngrams import N_BUCKETS
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.score_softmax import ScoreSoftmax
from zoo.data.splits import group_order

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FOLDS = 5
FEWEST_CELLS = 2  # that an n-gram must occur in, so that nothing peculiar to one row is saved
MOST_NGRAMS, MOST_COEFFICIENTS = 100_000, 4_000_000  # of one column of text
ENTRIES_AT_ONCE = 500_000
FARTHEST_TARGET = 10.0  # standard deviations
EVIDENCE = 1.5  # standard errors by which a column's scores must agree with the targets; few rows allow few
EVIDENCE_TO_CHANGE = 4.0  # in fine-tuning, where a chance agreement would spoil effects from many more rows


class ColumnEffects(nn.Module):
    """Maps a column's part of `Rows.categories` to its scores and one more input, (rows, n_scores + 1)."""

    coefficients: Tensor  # (levels or n-grams, n_scores)

    def fit(self, cells: Tensor, folds: np.ndarray) -> tuple[csr_array, Tensor]:
        """Learn all but the coefficients. Return the rows' sparse block, and their last inputs (rows,)."""
        raise NotImplementedError


class LevelEffects(ColumnEffects):
    """Gives each level its effects and the log of its count, which says how far those can be trusted."""

    counts: Tensor  # like the coefficients, for the unseen level, each level, and the missing one
    count_range: Tensor  # the lowest and the mean of the log counts that the network trained on

    def __init__(self, column: Column) -> None:
        super().__init__()
        self.register_buffer("coefficients", torch.zeros(len(column.levels) + 2, column.n_scores))
        self.register_buffer("counts", torch.zeros(len(column.levels) + 2))
        self.register_buffer("count_range", torch.zeros(2))

    def fit(self, cells: Tensor, folds: np.ndarray) -> tuple[csr_array, Tensor]:
        places = cells[:, 0] + 1
        is_seen, in_fold = places > 0, places * FOLDS + torch.from_numpy(folds)
        counts = places[is_seen].bincount(minlength=len(self.counts))
        elsewhere = (counts[places] - in_fold.bincount()[in_fold]) * is_seen * FOLDS / (FOLDS - 1)
        row_counts = (self.counts[places] + elsewhere).float()
        if not self.counts.any():  # a model that is fine-tuned keeps its scale
            self.count_range.copy_(torch.stack([row_counts.min().log1p(), row_counts.log1p().mean()]))
        self.counts += counts
        block = _block([(places[:, None], is_seen[:, None].float())], len(self.counts))
        return block, self._scaled(row_counts)

    def forward(self, cells: Tensor) -> Tensor:
        places = cells[:, 0] + 1
        return torch.cat([self.coefficients[places], self._scaled(self.counts[places])[:, None]], -1)

    def _scaled(self, counts: Tensor) -> Tensor:
        return counts.log1p().maximum(self.count_range[0]) - self.count_range[1]


class TextEffects(ColumnEffects):
    """Gives each cell the effects of its n-grams, weighted by TF-IDF, and the log of their number."""

    buckets: Tensor  # of the n-grams that have coefficients. Row 0 of those stands for every other n-gram.
    idf: Tensor  # for each row of the coefficients
    mean_length: Tensor
    places: Tensor  # each bucket's row of the coefficients

    def __init__(self, column: Column, n_classes: int) -> None:
        super().__init__()
        self.softmax = ScoreSoftmax(n_classes) if 2 < n_classes == column.n_scores else None
        self.register_buffer("coefficients", torch.zeros(1, column.n_scores))
        self.register_buffer("buckets", torch.zeros(0, dtype=torch.long))
        self.register_buffer("idf", torch.zeros(1))
        self.register_buffer("mean_length", torch.zeros(()))
        self.register_buffer("places", _places(self.buckets), persistent=False)
        self.register_load_state_dict_pre_hook(_take_saved_sizes)

    def fit(self, cells: Tensor, folds: np.ndarray) -> tuple[csr_array, Tensor]:
        if not len(self.buckets):  # a model that is fine-tuned keeps its scale, and adds to its n-grams
            self.mean_length.copy_(self._length(cells).mean())
        parts = cells.split(1 + ENTRIES_AT_ONCE // cells.shape[1])
        counts = (np.bincount(x[x > 0] % N_BUCKETS, minlength=N_BUCKETS) for x in map(Tensor.numpy, parts))
        n_cells = torch.as_tensor(sum(counts)).index_fill(0, self.buckets, 0)
        most = min(MOST_NGRAMS, MOST_COEFFICIENTS // self.coefficients.shape[1])
        added = n_cells.argsort(descending=True, stable=True)[:most]
        added = added[n_cells[added] >= FEWEST_CELLS]
        self.buckets = torch.cat([self.buckets, added])
        self.idf = torch.cat([self.idf, 1 + ((1 + len(cells)) / (1 + n_cells[added])).log().float()])
        self.coefficients = F.pad(self.coefficients, (0, 0, 0, len(added)))
        self.places = _places(self.buckets)
        return _block(map(self._tf_idf, parts), len(self.idf)), self._length(cells)

    def forward(self, cells: Tensor) -> Tensor:
        places, values = self._tf_idf(cells)
        if torch.compiler.is_exporting():  # ONNX has no bags
            scores = (values[:, None] @ F.embedding(places, self.coefficients))[:, 0]
        else:
            scores = F.embedding_bag(places, self.coefficients, mode="sum", per_sample_weights=values)
        scores = self.softmax(scores) if self.softmax else scores
        return torch.cat([scores, self._length(cells)[:, None]], -1)

    def _tf_idf(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Return each entry's row of the coefficients, and its weight. A cell's weights have length 1."""
        places, counts = self.places[cells % N_BUCKETS], (cells // N_BUCKETS).to(self.idf.dtype)
        values = (counts > 0) * (1 + counts.clamp(min=1).log()) * self.idf[places]
        return places, values / values.square().sum(-1, keepdim=True).sqrt().clamp(min=1)

    def _length(self, cells: Tensor) -> Tensor:
        return (cells > 0).sum(-1).to(self.idf.dtype).log1p() - self.mean_length


def _places(buckets: Tensor) -> Tensor:
    places = torch.zeros(N_BUCKETS, dtype=torch.long)
    places[buckets] = torch.arange(1, len(buckets) + 1)
    return places


def _take_saved_sizes(effects: TextEffects, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """How many n-grams have coefficients depends on the training rows, so the schema cannot tell."""
    for name in ("coefficients", "buckets", "idf"):
        setattr(effects, name, torch.empty_like(state[prefix + name]))
    effects.places = _places(state[f"{prefix}buckets"])


def _block(parts: Iterable[tuple[Tensor, Tensor]], n_columns: int) -> csr_array:
    """Make one sparse matrix of batches of rows, each given as places and their values, (rows, entries)."""
    from scipy.sparse import csr_array, vstack  # here, since predicting need not wait for SciPy

    batches = []
    for places, values in parts:
        is_set = values.numpy() != 0
        starts = np.r_[0, is_set.sum(1).cumsum()].astype(np.int32)
        arrays = values.float().numpy()[is_set], places.int().numpy()[is_set], starts
        batches.append(csr_array(arrays, shape=(len(places), n_columns)))
    return vstack(batches, format="csr")


class Effects(nn.Module):
    """Maps `Rows.categories` to the inputs (rows, width) of all the columns that have scores.

    The scores are in standard deviations of the outputs. Each training row also has cross-fitted inputs, from
    a fit without its fold. Those are kept for training, and are not saved.
    """

    units: Tensor  # (n_scores,): the standard deviation of each output; zeros until it is fitted

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema, self.places = schema, [schema.places(column) for column in schema.scored]
        self.columns = nn.ModuleList(
            TextEffects(column, len(schema.labels)) if column.kind == "text" else LevelEffects(column)
            for column in schema.scored
        )
        self.register_buffer("units", torch.zeros(schema.scored[0].n_scores))
        self.width = len(self.columns) * (len(self.units) + 1)
        self.inputs_by_id = torch.full((1, self.width), torch.nan)  # NaN for a row that it was not fitted on

    def names(self) -> list[str]:
        """Return a name for each input, for plots."""
        schema, n_scores = self.schema, len(self.units)
        outputs = schema.labels if len(schema.labels) > 2 else [target.name for target in schema.targets]
        outputs = outputs if len(outputs) == n_scores else list(range(1, n_scores + 1))
        scores = [f"score for {output}" for output in outputs] if n_scores > 1 else ["score"]
        return [
            f"{column.name} {name}"
            for column in schema.scored
            for name in [*scores, "length" if column.kind == "text" else "count"]
        ]

    def _parts(self, categories: Tensor) -> list[tuple[Any, Tensor]]:
        return [(column, categories[:, at]) for column, at in zip(self.columns, self.places, strict=True)]

    def fit(self, rows: Rows, dense: Tensor) -> None:
        """Fit the effects net of the rows' `dense` inputs. A further fit adds to what they are already."""
        from zoo.data.sparse_ridge import fit_blocks  # here, since predicting need not wait for SciPy

        n_classes, parts = len(self.schema.targets[0].levels), self._parts(rows.categories)
        folds = _folds(rows.grouping, rows.targets[:, 0].numpy() if n_classes else None)
        blocks, last_inputs = zip(*(column.fit(cells, folds) for column, cells in parts), strict=True)
        scores = [
            block @ column.coefficients.numpy() for block, (column, _) in zip(blocks, parts, strict=True)
        ]
        is_fitted = bool(self.units.any())
        y = (self._outputs(rows.targets) - sum(scores)).astype(np.float32)
        evidence = EVIDENCE_TO_CHANGE if is_fitted else EVIDENCE
        fits = fit_blocks(dense.numpy(), blocks, y, rows.weights_at(), folds, evidence)
        inputs = []
        for (column, _), fit, earlier, last_input in zip(parts, fits, scores, last_inputs, strict=True):
            column.coefficients += torch.from_numpy(fit.coefficients)
            cross_fitted = torch.from_numpy(earlier + fit.scores)
            if isinstance(column, TextEffects) and column.softmax:
                if not column.softmax.gain.any():  # a model that is fine-tuned keeps its scale
                    column.softmax.fit(cross_fitted, self.units, rows.targets[:, 0].long())
                cross_fitted = column.softmax(cross_fitted)
            inputs += [cross_fitted, last_input[:, None]]
        self.inputs_by_id = self.units.new_full((rows.ids.max() + 2, self.width), torch.nan)
        self.inputs_by_id[torch.tensor(rows.ids)] = torch.cat(inputs, 1).to(self.units)

    def _outputs(self, targets: Tensor) -> np.ndarray:
        """Return what the ridge model predicts, (rows, n_scores): the numbers, or a flag for each class."""
        n_classes, n_scores = len(self.schema.targets[0].levels), len(self.units)
        if n_classes:
            outputs = np.eye(n_classes, dtype=np.float32)[:, n_classes == 2 :]
            y = _mixed(outputs, n_scores)[targets[:, 0].long().numpy()]
        else:
            logs = [
                values.log() if c.log else values
                for c, values in zip(self.schema.targets, targets.T, strict=True)
            ]
            y = _mixed(torch.stack(logs, 1).numpy(), n_scores)
        y = y - y.mean(0)
        if not self.units.any():
            self.units.copy_(torch.from_numpy(y.std(0)))
        y /= self.units.where(self.units > 0, 1).numpy()
        return y if n_classes else y.clip(-FARTHEST_TARGET, FARTHEST_TARGET)

    def forward(self, categories: Tensor) -> Tensor:
        return torch.cat([column(cells) for column, cells in self._parts(categories)], -1)

    def cross_fitted(self, rows: Rows) -> Tensor:
        """Return what `forward` does, but the cross-fitted inputs for the rows that it was fitted on."""
        ids = torch.from_numpy(rows.ids.clip(max=len(self.inputs_by_id) - 1))  # the last row is NaN
        inputs = self.inputs_by_id.index_select(0, ids).to(self.units)
        if (is_new := inputs[:, 0].isnan()).any():
            inputs[is_new] = self(rows.categories[is_new])
        return inputs


def _mixed(outputs: np.ndarray, n_scores: int) -> np.ndarray:
    """Return that many random mixtures of the outputs (rows, outputs), unless there are just so many."""
    if outputs.shape[1] == n_scores:
        return outputs
    return outputs @ np.random.default_rng(0).standard_normal((outputs.shape[1], n_scores), np.float32)


def _folds(grouping: Grouping, classes: np.ndarray | None) -> np.ndarray:
    """Return each row's fold. Groups stay whole; in time, the folds are stretches from the latest back."""
    if grouping.method == "time":
        progress = pd.Series(grouping.progress()).groupby(grouping.numbers).transform("first").to_numpy()
        return ((1 - progress) * FOLDS).astype(int)
    if grouping.n_groups == 1:  # its rows can only be parted
        grouping = Grouping.independent(len(grouping))
    order = group_order(grouping, classes, np.random.default_rng(1))
    return np.argsort(order)[grouping.numbers] % FOLDS
