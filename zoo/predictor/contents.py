"""What each kind of model puts in its two files, and how it is rebuilt from them."""

from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor, nn

from zoo.data.coders import input_coder
from zoo.data.preprocessing import TablePreprocessor, TargetTransform
from zoo.data.schema import Column, ImageForm, Schema, SequenceForm
from zoo.models import Linear
from zoo.models.registry import build_for_examples
from zoo.predictor.base import Predictor
from zoo.predictor.examples import SupervisedPredictor
from zoo.predictor.fitted_model import FittedModel
from zoo.predictor.unsupervised_model import UnsupervisedModel, baseline_network
from zoo.tables.trees import Trees
from zoo.unsupervised.predictor import Encoder

Description = dict[str, Any]
Tensors = dict[str, Tensor]


def pack(trained: Predictor) -> tuple[Description, Tensors]:
    kind = (
        "rows"
        if isinstance(trained, SupervisedPredictor)
        else "codes"
        if isinstance(trained, Encoder)
        else "series"
    )
    description = {
        "kind": kind,
        "architecture": trained.architecture,
        "members": len(trained.model.networks),
        "schema": asdict(trained.schema),
        "missing_values": trained.missing_values,
        "baselines": list(trained.baselines),
        "metric": trained.metric,
    }
    modules = {who: own for who, own in trained.baselines.items() if isinstance(own, nn.Module)}
    tensors = nn.ModuleDict({"model": trained.model, **modules}).state_dict()
    own, arrays = {"rows": _pack_predictor, "codes": _pack_encoder, "series": _pack_forecaster}[kind](trained)
    return description | own, tensors | {key: torch.tensor(array) for key, array in arrays.items()}


def unpack(description: Description, tensors: Tensors) -> Any:
    columns = description["schema"]
    inputs, targets = ([Column(**column) for column in columns[side]] for side in ("inputs", "targets"))
    order = columns["order"] and SequenceForm(**columns["order"])
    image = columns["image"] and ImageForm(**columns["image"])
    schema = Schema(inputs, targets, columns["positive"], order, image)
    has_steps = description["kind"] == "series" or bool(schema.order)
    networks = [
        build_for_examples(description["architecture"], has_steps) for _ in range(description["members"])
    ]
    by_kind = {"rows": _unpack_predictor, "codes": _unpack_encoder, "series": _unpack_forecaster}
    return by_kind[description["kind"]](description, tensors, schema, networks)


def _pack_predictor(predictor: Any) -> tuple[Description, dict[str, Any]]:
    targets = predictor.model.targets
    description = {
        "outputs": {"signed": targets.signed, "temperature": targets.temperature},
        "false_positive_rate": predictor.false_positive_rate,
    }
    return description, {"fingerprints": predictor.fingerprints}


def _unpack_predictor(
    description: Description, tensors: Tensors, schema: Schema, networks: list
) -> SupervisedPredictor:
    def baseline(who: str) -> FittedModel:
        network = Trees(**_under(tensors, "boosting.network")) if who == "boosting" else _linear(tensors, who)
        return _loaded(FittedModel(input_coder(schema), [network], TargetTransform(schema)), tensors, who)

    inputs = input_coder(schema, description["architecture"])
    return SupervisedPredictor(
        schema,
        description["architecture"],
        _loaded(
            FittedModel(inputs, networks, TargetTransform(schema, **description["outputs"])), tensors, "model"
        ),
        {who: baseline(who) for who in description["baselines"]},
        description["metric"],
        description["missing_values"],
        tensors["fingerprints"].numpy(),
        description["false_positive_rate"],
    )


def _pack_encoder(encoder: Any) -> tuple[Description, dict[str, Any]]:
    return {}, {"fingerprints": encoder.fingerprints}


def _unpack_encoder(description: Description, tensors: Tensors, schema: Schema, networks: list) -> Encoder:
    def model(who: str) -> UnsupervisedModel:
        inputs = input_coder(schema, description["architecture"])
        network = networks[0] if who == "model" else baseline_network(who, networks[0], inputs.width)
        return _loaded(UnsupervisedModel(inputs, network), tensors, who)

    return Encoder(
        schema,
        description["architecture"],
        model("model"),
        {who: model(who) for who in description["baselines"]},
        description["metric"],
        description["missing_values"],
        tensors["fingerprints"].numpy(),
    )


def _pack_forecaster(forecaster: Any) -> tuple[Description, dict[str, Any]]:
    models = {"model": forecaster.model, "linear": forecaster.baselines["linear"]}
    description = {
        "layout": asdict(forecaster.layout),
        "series": {series.name: series.start for series in forecaster.series},
        "horizon": forecaster.horizon,
        "coverage": forecaster.coverage,
        "bands": [asdict(band) for band in forecaster.bands],
        "methods": {who: asdict(model.method) for who, model in models.items()},
        "decomposers": {
            who: {name: list(map(asdict, own)) for name, own in model.decomposers.items()}
            for who, model in models.items()
        },
    }
    parts = ("observed", "covariates")
    return description, {
        f"series.{i}.{part}": getattr(own, part) for i, own in enumerate(forecaster.series) for part in parts
    }


def _unpack_forecaster(
    description: Description, tensors: Tensors, schema: Schema, networks: list
) -> Predictor:
    # Here, since predicting a table need not wait for SciPy.
    from zoo.series.bands import Band
    from zoo.series.calendar import Calendar
    from zoo.series.decomposition import Decomposer
    from zoo.series.history import Series
    from zoo.series.layout import Layout
    from zoo.series.model import Method, Naive, SeriesModel
    from zoo.series.predictor import Forecaster
    from zoo.series.windows import Window

    def model(who: str, networks: list[nn.Module]) -> SeriesModel:
        method = Method(**description["methods"][who])
        method = replace(method, window=Window(**description["methods"][who]["window"]))
        decomposers = {
            name: [Decomposer(**x) for x in own] for name, own in description["decomposers"][who].items()
        }
        return _loaded(
            SeriesModel(schema, method, TablePreprocessor(schema), decomposers, networks), tensors, who
        )

    def series(i: int, name: str, start: int) -> Series:
        observed, covariates = (tensors[f"series.{i}.{part}"] for part in ("observed", "covariates"))
        return Series(
            name, start, observed.numpy(), covariates.numpy(), torch.full((len(observed),), -1).numpy()
        )

    ours, linear = model("model", networks), model("linear", [_linear(tensors, "linear")])
    return Forecaster(
        schema,
        description["architecture"],
        ours,
        {"naive": Naive(), "seasonal_naive": Naive(ours.method.season), "linear": linear},
        description["metric"],
        description["missing_values"],
        Layout(**description["layout"] | {"calendar": Calendar(**description["layout"]["calendar"])}),
        [series(i, *entry) for i, entry in enumerate(description["series"].items())],
        description["horizon"],
        description["coverage"],
        [Band(**band) for band in description["bands"]],
    )


def _under(tensors: Tensors, prefix: str) -> Tensors:
    return {key.removeprefix(f"{prefix}."): x for key, x in tensors.items() if key.startswith(f"{prefix}.")}


def _loaded(model: Any, tensors: Tensors, who: str) -> Any:
    model.load_state_dict(_under(tensors, who), assign=True)  # assigned, so that float64 stays float64
    return model.eval()


def _linear(tensors: Tensors, who: str) -> Linear:
    n_outputs, n_inputs = tensors[f"{who}.network.head.weight"].shape
    return Linear(n_inputs=n_inputs, n_outputs=n_outputs)
