"""Predicting a target for each sequence, or for each row from those before it."""

from dataclasses import replace

import pandas as pd

from zoo.data.dataset import ExampleDataset
from zoo.data.leaks import find_leaks
from zoo.data.named_tables import open_table
from zoo.io.cells import find_columns
from zoo.io.times import time_column
from zoo.predictor.base import Predictor
from zoo.report.contents import Report, Sections
from zoo.sequences.examples import infer_form
from zoo.sequences.reader import SequenceReader
from zoo.settings import Settings
from zoo.tables.dataset import infer_columns, split_examples
from zoo.tables.problem import TableProblem
from zoo.tables.report import held_out_plots
from zoo.tables.together import choose_subject
from zoo.training.transfer import leave_unscored


class SequenceProblem(TableProblem):
    """Its baselines are a table's, on a summary of each sequence."""

    reader_class = SequenceReader
    has_intervals = False  # their width is modelled on the inputs of one row

    @classmethod
    def prepare(
        cls, settings: Settings, frame: pd.DataFrame | None, source: Predictor | None
    ) -> ExampleDataset:
        data, table = settings.data, open_table(settings.data, frame)
        id = find_columns("data.id", data.id, table.columns)[0] if data.id else None
        time = time_column(table, data)
        known = source.schema if source else None
        inference = infer_columns(
            settings, table, known, {time: "orders the rows", id: "tells the sequences apart"}
        )
        schema = inference.schema
        if known and known.order:
            schema.order = replace(known.order, id=id, time=time)
        else:
            schema.order = infer_form(table, schema, id, time, data.window)
        why = choose_subject(settings, table, inference, may_drop=known is None) if id else None
        dataset = split_examples(settings, table, inference, SequenceReader(schema), why)
        dataset.name_leaks(find_leaks(schema.encode(table, labelled=True)[0], schema))
        leave_unscored(dataset, source)
        return dataset

    @staticmethod
    def sections(report: Report) -> Sections:
        return Sections("sequences/report.html", [*report.score_plots(), *held_out_plots(report)])
