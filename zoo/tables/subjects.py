"""Finding the column that says whose row each is: a patient, a customer, a speaker.

A model meets new subjects, so their identifiers teach it nothing and their rows must stay together. It meets
the same neighbourhoods and makers again, so those are categories.
"""

import re
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from torch import Tensor

from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.io.table import Table

PEOPLE = set(
    """
    patient patienten pat subject subj participant person individual respondent proband probanden volunteer
    donor speaker writer user customer cust client kunden email
    """.split()  # noqa: SIM905
)
# These may as well be counted, or be of a few kinds.
THINGS = set(
    """
    member account household family student pupil child employee player athlete driver animal mouse rat cow
    specimen sample case session recording device machine firm company
    """.split()  # noqa: SIM905
)
CATEGORIES = set(
    """
    neighborhood neighbourhood district area region zone zip zipcode postcode postal city town county state
    province country location place site store station shop branch make maker manufacturer brand model
    product item sku category type class kind status level department language job suburb borough
    ward village municipality airport airline carrier
    """.split()  # noqa: SIM905
)
ID_WORDS = {"id", "uuid", "no", "nr", "num", "number", "nummer", "code", "name", "key", "ref"}
ID_NAMES = {"id", "uuid", "pid", "sid", "uid", "mrn", "usubjid"}
FEWEST, FEW, MANY = 6, 10, 40  # levels: the fewer there are, the more evidence it takes
STEADY, ALIKE = 0.75, 0.35  # shares of a column's variation that lie between the levels
MOST_ROWS, MOST_INPUTS, MOST_CANDIDATES = 20_000, 60, 20  # that are looked at


def find_subject(
    table: Table, schema: Schema, rows: Rows, candidates: Iterable[str]
) -> tuple[str, str] | None:
    """Return the subject column and the evidence for it, if one of the `candidates` is one.

    `rows` holds every row of the table, with its targets. Of several, the one with the fewest levels wins:
    a patient holds their sessions.
    """
    subjects, n_examined = [], 0
    measured = {
        column.name
        for column in schema.inputs
        if column.kind in ("date", "time", "duration", "ordered", "text")
    }
    for name in candidates:
        words = _words(name)
        is_category = _noun(words) not in PEOPLE | THINGS and not CATEGORIES.isdisjoint(words)
        if name in measured or is_category or (n_examined >= MOST_CANDIDATES and _noun(words) not in PEOPLE):
            continue
        if not _may_be_labels(table, schema, name):
            continue
        n_examined += 1
        text = table.text(name).reindex(table.frame.index)
        if evidence := _evidence(text, words, schema, rows):
            subjects.append((text.nunique(), name, evidence))
    return min(subjects)[1:] if subjects else None


def names_a_person(name: str) -> bool:
    """Return whether a column's name leaves no doubt that it is a subject, and not a category."""
    return _noun(_words(name)) in PEOPLE


def _words(name: str) -> list[str]:
    """Split "patient_id", "PatientID", "patientid" or "Patient #" into its words."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().replace("#", " no"))
    compound = re.fullmatch(r"(.+?)(id|nr|nummer)", words[-1]) if words else None
    if compound and compound[1] in PEOPLE | THINGS | CATEGORIES:
        words[-1:] = compound.groups()
    return words


def _noun(words: list[str]) -> str | None:
    """Return what a column's name is about: "patient" for "hospital_patient_no". A count is about nothing."""
    if len(words) == 1 and words[0] in ID_NAMES:
        return "subject"
    nouns = [word for word in words if word not in ID_WORDS]
    is_qualified = len(nouns) > 1 and words[-1] not in ID_WORDS  # as in "is_customer" or "days_per_patient"
    is_count = len(words) > 1 and words[0] in ("n", "no", "nr", "num", "number")
    return nouns[-1] if nouns and not (is_qualified or is_count) else None


def _is_named(words: list[str], n_levels: int, has_digits: bool, may_be_a_count: bool) -> bool:
    """Say whether the name settles it. "student" may be yes or no, and "subject" maths or art."""
    noun = _noun(words)
    says_id = bool(words) and (words[-1] in ID_NAMES or words[0] == "id")
    if noun in PEOPLE:
        return says_id or n_levels >= (2 * FEW if noun == "subject" and not has_digits else FEWEST)
    if noun in THINGS:
        return n_levels >= FEW if says_id else n_levels >= 2 * FEW and has_digits and not may_be_a_count
    return False


def _may_be_labels(table: Table, schema: Schema, name: str) -> bool:
    """Rule out, at little cost, a column that holds fractions: it measures something."""
    column = next((column for column in schema.inputs if column.name == name), None)
    if column and column.kind == "number":
        return not (column.low % 1 or column.high % 1 or np.nansum(column.read(table, name) % 1))
    return bool(column) or not table.text(name).head(200).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()


def _evidence(text: pd.Series, words: list[str], schema: Schema, rows: Rows) -> str | None:
    """Say why the column is a subject, or return None."""
    levels = pd.Series(text.dropna().unique())
    n_levels, n_rows = len(levels), int(text.count())
    if n_levels == n_rows or 2 * n_rows < len(text):
        return None
    numbers = pd.to_numeric(levels, errors="coerce")
    is_numeric = bool(numbers.notna().all())
    has_digits = bool(levels.str.contains(r"\d").all())
    says_id = bool(words) and (words[-1] in ID_WORDS or words[0] == "id")
    may_be_a_count = is_numeric and not (
        says_id and _may_be_serial_numbers(numbers) and not _follows(rows, text)
    )
    if _is_named(words, n_levels, has_digits, may_be_a_count):
        return "by its name"
    if n_levels < FEWEST or n_rows < 2 * n_levels:
        return None
    if is_numeric and not says_id and not _may_be_serial_numbers(numbers):
        return None
    has_few_rows = n_levels >= MANY and n_rows <= FEW * n_levels
    if words[-1:] == ["id"] and has_digits and has_few_rows:
        return "it is an identifier with a few rows each"
    level_of_row = pd.factorize(pd.to_numeric(text) if is_numeric else text, sort=True)[0]
    looked_at = np.flatnonzero((level_of_row >= 0) & (level_of_row < max(FEW, n_levels * MOST_ROWS / n_rows)))
    steadiness = partial(_steadiness, levels=level_of_row[looked_at], levels_are_numbers=is_numeric)
    sample = rows[looked_at]
    inputs = [
        steadiness(sample.categories[:, schema.categories.index(column)], True)
        if column.kind == "category"
        else steadiness(sample.numbers[:, schema.numeric.index(column)], False)
        for column in schema.inputs[:MOST_INPUTS]
        if column.name != text.name and column.kind != "text"
    ]
    target = steadiness(sample.targets[:, 0], bool(schema.labels)) if schema.targets else 0.0
    is_fixed = target > 0.9999 and n_levels >= 3 * len(schema.labels)

    n_steady, enough = sum(share >= STEADY for share in inputs), max(3, len(inputs) / 4)
    if n_levels < FEW or not (has_digits or has_few_rows):  # a category, unless all points one way
        is_clear = is_fixed and n_steady >= max(3, len(inputs) / 2)
        return "the target and most inputs hardly change within it" if is_clear else None
    if n_steady >= enough or (has_few_rows and n_steady >= max(2, len(inputs) / 4)):
        return f"{n_steady} inputs hardly change within it"
    if is_fixed:
        return "the target never changes within it"
    n_alike = sum(share >= ALIKE for share in inputs)
    if n_levels >= MANY and target >= ALIKE and n_alike >= max(2, 0.75 * len(inputs)):
        return "the target and most inputs are alike within it"
    return None


def _follows(rows: Rows, text: pd.Series) -> bool:
    """Say whether a target rises or falls with a column of numbers, as it may with a count."""
    correlations = pd.DataFrame(rows.targets.numpy(), text.index).corrwith(pd.to_numeric(text))
    return bool((correlations.abs() > 0.3).any())


def _may_be_serial_numbers(numbers: pd.Series) -> bool:
    """Subjects' numbers follow one another, or are long, of one length and not round. Years are neither."""
    low, high = numbers.min(), numbers.max()
    if high - low <= 1.5 * len(numbers):
        return not 1900 <= low <= 2100
    return bool(low >= 10_000 and len(f"{low:.0f}") == len(f"{high:.0f}") and (numbers % 10 > 0).mean() > 0.7)


def _steadiness(values: Tensor, is_category: bool, levels: np.ndarray, levels_are_numbers: bool) -> float:
    """Return the share of the values' variation that lies between the levels: their intraclass correlation.

    Where the levels are numbers, the values must also jump from one to the next. If they change smoothly,
    the numbers measure something, as an age or an hour does.
    """
    series = pd.Series(values.numpy(), dtype=float)
    if is_category:  # by its commonest level against the rest
        series = (series == series.mode().max()).astype(float)
    by_level = series.groupby(levels)
    freedom = series.count() - by_level.count().astype(bool).sum()
    if not series.var() > 0 or freedom < FEW:
        return 0.0
    within = ((series - by_level.transform("mean")) ** 2).sum() / freedom
    means = by_level.mean().dropna()
    is_smooth = levels_are_numbers and (means.diff() ** 2).mean() < means.var()
    return 0.0 if is_smooth else float(1 - within / series.var())
