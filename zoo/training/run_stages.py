"""Running each stage of a recipe in turn, on the members of many ensembles."""

from collections.abc import Sequence
from dataclasses import replace

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.models.registry import class_of, model_spec, registered_name
from zoo.settings import Settings, Stage
from zoo.tasks.registry import refuse_unused_keys
from zoo.training.blending import share_of_steps
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.direct import solve
from zoo.training.independence import refuse_mixing
from zoo.training.labels import class_weights
from zoo.training.members import EnsembleSetup, Member

MOST_PICTURED_WEIGHTS = 500_000


def run_stages(
    settings: Settings,
    schema: Schema,
    ensembles: Sequence[EnsembleSetup],
    data: Rows,
    context: RunContext,
) -> list[dict[str, list[Curve]]]:
    """Run each stage in turn on all the ensembles' networks. Return each ensemble's curves, by stage."""
    spec, model_name = model_spec(settings.model), class_of(settings.model).__name__

    def members_for(stage: Stage, position: int, setups: Sequence[EnsembleSetup]) -> list[Member]:
        return [
            member
            for setup in setups
            for member in setup.members(
                stage,
                position,
                class_weights(stage.class_weight, schema, setup.classes, data.weights_at(setup.rows)),
            )
        ]

    def check_rows_are_independent() -> None:
        if not registered_name(class_of(settings.model)):  # none of the zoo's own models mixes rows
            refuse_mixing(
                members_for(replace(settings.last_stage, validation=0), 0, ensembles[:1])[0], data, model_name
            )

    if spec.fit == "closed_form":
        for stage in settings.stages.values():
            refuse_unused_keys(stage, spec, model_name, bool(schema.labels))
        with seeded():  # each solution replaces the last
            members = members_for(replace(settings.last_stage, validation=0), 0, ensembles)
            solved = solve(members, data, context, adapts=ensembles[0].is_inherited)
            for setup, left_out in zip(ensembles, solved, strict=True):
                setup.leave_one_out = left_out
        check_rows_are_independent()
        return [{} for _ in ensembles]

    # Lightning takes seconds to load. Mistakes in the data, its summary and closed forms need not wait.
    from zoo.training.stages import StageRunner

    share = share_of_steps(settings, max(len(setup.rows) for setup in ensembles))
    runners = {
        name: StageRunner(
            stage,
            settings.trainer,
            spec,
            is_untrained=not (settings.source or position),
            share_of_steps=share,
        )
        for position, (name, stage) in enumerate(settings.stages.items())
    }
    for position, runner in enumerate(runners.values()):
        refuse_unused_keys(runner.stage, spec, model_name, bool(schema.labels))
        runner.check(members_for(runner.stage, position, ensembles[:1])[0])
    check_rows_are_independent()

    size = len(ensembles[0].networks)
    curves: list[dict[str, list[Curve]]] = [{} for _ in ensembles]
    with seeded():
        for position, (name, runner) in enumerate(runners.items()):
            members = members_for(runner.stage, position, ensembles)
            if position == len(runners) - 1:  # the last ensemble is the one that is saved
                members[-size].keeps_snapshots = _can_be_pictured(settings, schema, members[-size])
            part = context.part(position / len(runners), (position + 1) / len(runners), name=name)
            stage_curves = runner.run(members, data, part)
            for start in range(0, len(stage_curves), size):
                layer, ensemble = divmod(start // size, len(ensembles))
                label = f"{name}, layer {layer + 1}" if len(stage_curves) > len(members) else name
                curves[ensemble][label] = stage_curves[start : start + size]
    check_rows_are_independent()  # again, since weights that start at zero hide it
    return curves


def _can_be_pictured(settings: Settings, schema: Schema, member: Member) -> bool:
    """Say whether one picture shows all that the network computes, and its snapshots would be small."""
    kinds = [column.kind for column in schema.inputs]
    is_small = sum(weights.numel() for weights in member.network.parameters()) <= MOST_PICTURED_WEIGHTS
    is_table = settings.data.kind == "table" and settings.last_stage.is_supervised
    return is_table and kinds in (["number"], ["number", "number"]) and is_small
