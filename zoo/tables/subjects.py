"""Finding the column that says whose row each is: a patient, a customer, a speaker.

A model meets new subjects, so their identifiers teach it nothing and their rows must stay together. It meets
the same neighbourhoods and makers again, so those are categories.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.column import Column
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


def find_subject(table: Table, schema: Schema, candidates: Iterable[str]) -> tuple[str, str] | None:
    """Return the subject column and the evidence for it, if one of the `candidates` is one.

    Of several, the one with the fewest levels wins: a patient holds their sessions.
    """
    inputs = {column.name: column for column in schema.inputs}
    witnesses = replace(schema, inputs=[c for c in schema.inputs[:MOST_INPUTS] if c.kind != "text"])
    rows = witnesses.encode(table, labelled=True)[0]
    subjects, n_examined = [], 0
    for name in candidates:
        words = _words(name)
        is_category = _noun(words) not in PEOPLE | THINGS and not CATEGORIES.isdisjoint(words)
        if is_category or (n_examined >= MOST_CANDIDATES and _noun(words) not in PEOPLE):
            continue
        if not _may_be_labels(table, name, inputs.get(name)):
            continue
        n_examined += 1
        text = table.text(name).reindex(table.frame.index)
        if evidence := _evidence(text, words, witnesses, rows):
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


def _may_be_labels(table: Table, name: str, column: Column | None) -> bool:
    """Rule out, at little cost, a column that measures something, as one of fractions or of dates does."""
    if not column:
        return not table.text(name).head(200).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    if column.kind == "number":
        return not (column.low % 1 or column.high % 1 or np.nansum(column.read(table, name) % 1))
    return column.kind == "category"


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
    shares = _steadiness(_as_numbers(schema, rows[looked_at]), level_of_row[looked_at], is_numeric)
    inputs = shares[[column.name for column in schema.inputs if column.name != text.name]]
    target = shares[schema.targets[0].name] if schema.targets else 0.0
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


def _as_numbers(schema: Schema, rows: Rows) -> pd.DataFrame:
    """Return one number for each input and target. A category is its commonest level against the rest."""
    columns = [*schema.numeric, *schema.categories, *schema.targets]
    frame = pd.DataFrame(np.column_stack(rows.tensors), columns=[column.name for column in columns])
    frame = frame.loc[:, ~frame.columns.duplicated()]  # a date is its days
    for column in [*schema.categories, *(schema.targets if schema.labels else [])]:
        frame[column.name] = (frame[column.name] == frame[column.name].mode().max()).astype(float)
    return frame


def _steadiness(values: pd.DataFrame, levels: np.ndarray, levels_are_numbers: bool) -> pd.Series:
    """Return the share of each column's variation that lies between the levels: its intraclass correlation.

    Where the levels are numbers, the values must also jump from one to the next. If they change smoothly,
    the numbers measure something, as an age or an hour does.
    """
    by_level = values.groupby(levels)
    freedom = values.count() - by_level.count().astype(bool).sum()
    within = ((values - by_level.transform("mean")) ** 2).sum() / freedom
    means = by_level.mean()
    is_smooth = ((means - means.ffill().shift()) ** 2).mean() < means.var()
    is_telling = (values.var() > 0) & (freedom >= FEW) & ~(is_smooth & levels_are_numbers)
    return (1 - within / values.var()).where(is_telling, 0.0)
