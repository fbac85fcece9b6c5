"""A saved model of a table."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
from torch import nn

from zoo.data.rows import Rows
from zoo.predictor.examples import indexed_like
from zoo.predictor.reader import Reader, UserData
from zoo.predictor.storage import State
from zoo.predictor.supervised import SupervisedPredictor, new_linear
from zoo.report.progress import progress_bar
from zoo.tables.explanation import Explainer
from zoo.tables.reference import guessed_reference_rows
from zoo.tables.trees import Trees

EFFECTS = "inputs.effects"  # they are large, so a baseline that has the model's does not save them again


@dataclass(repr=False, kw_only=True)
class TablePredictor(SupervisedPredictor):
    """Predicts from a frame or a file. Gradient boosting is among its baselines."""

    reference: Rows | None = None  # the made-up rows that `explain` compares with; format 1 has none

    def explain(self, data: UserData) -> pd.DataFrame:
        """Return what `predict` does, then `base` and `effect_COLUMN` for each input.

        A row's effects are Shapley values, and add up to its prediction less the base, which is near the
        mean prediction. For classes they are effects on the probability that the column `explained` names:
        that of the positive one of two classes, or else of the predicted class. Several targets each get
        `base_TARGET` and `effect_COLUMN_TARGET`.

        Example:
            >>> answers = zoo.load("runs/homes").explain(frame)
            >>> answers["base"] + answers.filter(like="effect_").sum(axis=1)  # the prediction
        """
        if self.kind != "table":
            return super().explain(data)
        table, model, schema = self.open(data), self.model, self.schema
        answers, rows = self.predict(table), self.reader.examples(table, labelled=False).rows
        if self.reference is None:
            self.reference = guessed_reference_rows(model, schema, self.baselines["constant"])
        explainer = Explainer(model, schema, self.reference)
        is_slow = len(rows) * explainer.predictions_per_row > model.affordable_rows
        with progress_bar() if is_slow else nullcontext(lambda activity, done: None) as show:
            effects = explainer.frame(rows, lambda done: show("Explaining", done))
        return indexed_like(data, pd.concat([answers, effects], axis=1))

    def state(self) -> State:
        state = super().state()
        effects = state.tensors_under(f"model.{EFFECTS}")
        for name in self.baselines:
            if all(state.tensors[f"{name}.{EFFECTS}.{key}"].equal(x) for key, x in effects.items()):
                for key in effects:
                    del state.tensors[f"{name}.{EFFECTS}.{key}"]
        if self.reference is not None:
            state.tensors["reference.numbers"] = self.reference.numbers
            state.tensors["reference.categories"] = self.reference.categories
        return state

    @classmethod
    def from_state(cls, state: State, reader: Reader) -> Self:
        effects, names = state.tensors_under(f"model.{EFFECTS}"), state.description["baselines"]
        shared = {f"{name}.{EFFECTS}.{key}": x for name in names for key, x in effects.items()}
        predictor = super().from_state(replace(state, tensors=shared | state.tensors), reader)
        if saved := state.tensors_under("reference"):
            predictor.reference = Rows(saved["numbers"], saved["categories"], saved["numbers"][:, :0])
        return predictor

    @staticmethod
    def new_baseline(state: State, name: str) -> nn.Module:
        if name == "boosting":
            return Trees(**state.tensors_under("boosting.network"))
        return new_linear(state, name)
