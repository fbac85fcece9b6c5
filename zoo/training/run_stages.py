"""Running each stage of a recipe in turn, on the members of many ensembles."""

from collections.abc import Sequence

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.models.registry import class_of, model_spec
from zoo.settings import Settings, Stage
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.direct import DirectRunner
from zoo.training.growth import GrowthRunner
from zoo.training.labels import class_weights
from zoo.training.members import EnsembleSetup, Member
from zoo.training.stages import StageRunner
from zoo.training.unsupervised import EnergyRunner, ReconstructionRunner


def run_stages(
    settings: Settings,
    schema: Schema,
    ensembles: Sequence[EnsembleSetup],
    data: Rows,
    context: RunContext,
) -> list[dict[str, list[Curve]]]:
    """Run each stage in turn on all the ensembles' networks. Gives each ensemble's curves, by stage."""
    is_new = not settings.source
    runners = {
        name: _runner(stage, settings, is_new and not position)
        for position, (name, stage) in enumerate(settings.stages.items())
    }
    for runner in runners.values():
        runner.check(ensembles[0].networks[0], bool(schema.labels))
    curves: dict[str, list[Curve]] = {}

    with seeded():
        for position, (name, runner) in enumerate(runners.items()):
            members: list[Member] = []
            for ensemble in ensembles:
                weights = class_weights(runner.stage.class_weight, schema, ensemble.classes)
                members += ensemble.members(runner.stage, position, weights)
            curves[name] = runner.run(
                members, data, context.part(position / len(runners), (position + 1) / len(runners), name=name)
            )
    size, by_fit = len(ensembles[0].networks), dict[str, list[Curve]]()
    for name, found in curves.items():  # a layerwise stage is one fit for each layer
        fits = [
            found[start : start + size * len(ensembles)]
            for start in range(0, len(found), size * len(ensembles))
        ]
        by_fit |= {
            f"{name}, layer {i}" if len(fits) > 1 else name: own for i, own in enumerate(fits, start=1)
        }
    return [
        {name: own[i * size : (i + 1) * size] for name, own in by_fit.items()} for i in range(len(ensembles))
    ]


def _runner(stage: Stage, settings: Settings, is_first: bool) -> StageRunner | DirectRunner:
    if not stage.is_supervised:
        runner = EnergyRunner if stage.task == "energy" else ReconstructionRunner
        return runner(stage, settings.trainer, is_first)
    architecture = class_of(settings.model)
    if model_spec(settings.model).fit == "closed_form":
        return DirectRunner(stage, architecture)
    return (GrowthRunner if model_spec(settings.model).fit == "growth" else StageRunner)(
        stage, settings.trainer
    )
