"""Saying how the examples are split, and why."""

from zoo.data.grouping import Grouping
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted


def explain_split(
    split: str,
    grouping: Grouping,
    schema: Schema,
    why_subject: str | None = None,
    why_time: str | None = None,
) -> str:
    """Return a sentence on the training examples' grouping. Refuse an `eval.split` that it cannot honour.

    The last two arguments say what showed the schema's `subject` and `time` to be that.
    """
    noun, n_groups = schema.example, grouping.n_groups
    if split == "group" and grouping.method == "random" and not schema.image:
        raise ZooError("eval.split=group needs the column that says whose row each is. Name it with data.id.")
    if split == "time" and grouping.times is None:
        raise ZooError(f"Whole {noun}s have no order among each other, so eval.split cannot be time.")
    parts = []
    if grouping.has_subjects and schema.subject:
        groups = counted(n_groups, "subject")
        parts.append(f"by {schema.subject!r}, with {groups} whose {noun}s stay together ({why_subject})")
    elif grouping.has_subjects:
        parts.append(
            f"by sequence, so that the rows of each of {counted(n_groups, 'sequence')} stay together"
        )
    elif n_repeats := len(grouping) - n_groups:
        verb = "repeat" if n_repeats > 1 else "repeats"
        parts.append(f"with copies kept together, since {counted(n_repeats, noun)} {verb} another, or nearly")
    if grouping.times is not None:
        order = repr(schema.time) if schema.time else "the order of the rows"
        why = why_time or (
            "eval.split=time" if split == "time" else "there are too few sequences to hold any out"
        )
        parts.append(f"forward in time, by {order} ({why})")
    if parts:
        return ", and ".join(parts)
    return (
        "at random (eval.split=random)"
        if split == "random"
        else f"at random: no {noun}s were found to belong together"
    )
