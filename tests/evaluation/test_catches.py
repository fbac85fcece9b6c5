import numpy as np
import pytest

from zoo.data.column import Column
from zoo.data.schema import Schema
from zoo.evaluation.catches import catches


def schema_of(*labels):
    return Schema([], [Column("y", "category", levels=list(labels))], positive=0)


@pytest.mark.parametrize(
    ("hits", "false_alarms", "alarms"),
    [
        (12, 4, "4 of its 16 alarms are false"),
        (12, 1, "1 of its 13 alarms is false"),
        (12, 0, "none of its 12 alarms is false"),
        (1, 0, "its only alarm is right"),
        (0, 0, "it raises no alarm"),
    ],
)
def test_hits_and_false_alarms_are_counted(hits, false_alarms, alarms):
    table = np.array([[hits, false_alarms], [20 - hits, 900]])
    assert catches(table, schema_of("fraud", "ok"), []) == [
        f"It catches {hits} of 20 'fraud' rows; {alarms}."
    ]


def test_of_many_classes_the_rare_ones_that_are_caught_least_are_named():
    table = np.diag([900, 9, 2, 5, 7])
    table[0, 1:] = 10 - np.diag(table)[1:]
    schema = schema_of(*"abcde")
    assert [sentence.split("'")[1] for sentence in catches(table, schema, [1, 2, 3, 4])] == ["c", "d", "e"]
    assert catches(table, schema, []) == []


def test_a_label_that_is_a_number_does_not_run_into_the_count():
    assert "12 of 20 '1' rows" in catches(np.array([[12, 4], [8, 900]]), schema_of(1, 0), [])[0]
