"""A saved model as one ONNX file, whose metadata says how to feed it."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from zoo.data.schema import UNSEEN, Schema
from zoo.errors import ZooError
from zoo.io.files import atomic
from zoo.predictor.graphs import RowGraph, StepGraph

TABLE = (
    "Reading the cells. `numbers` has NaN where one is missing, and a date is its days since 1970. `codes` "
    f"has each category's place in the vocabulary, {UNSEEN} if it is not there, and the vocabulary's length "
    "if it is missing."
)
SEQUENCES = " Ordering the rows, and padding each sequence at its end: `lengths` counts its real steps."
IMAGES = "Decoding an image, turning it upright and resizing it. `pixels` are from 0 to 255."
INK = " Finding the symbol and centring it, light on black, as in MNIST."
SERIES = (
    "The decomposition and the forecast loop. The graph is one step: from the last remainders and levels to "
    "the next remainder. See zoo.series.model for the rest."
)


def export(trained: Any, path: Path) -> dict[str, Any]:
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise ZooError("Exporting needs packages that are not installed: pip install onnx onnxscript")
    schema = trained.schema
    graph: Any = StepGraph(trained) if trained.kind == "series" else RowGraph(schema, trained.model)
    outputs = (
        ["probabilities" if schema.labels else "prediction"]
        if schema.targets
        else ["code", "reconstruction_error"]
    )
    metadata = {"outside_the_graph": SERIES} if trained.kind == "series" else _row_metadata(schema, graph)
    metadata |= {"targets": [target.name for target in schema.targets], "labels": schema.labels}

    example, batch = graph.example(), {0: torch.export.Dim("batch")}
    shapes = (batch,) * len(example)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph.eval(),
                tuple(example.values()),
                input_names=list(example),
                output_names=["next_remainder"] if trained.kind == "series" else outputs,
                dynamic_shapes=(shapes,),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ZooError(f"This {trained.architecture['name']} cannot be exported: {cause}") from error
    finally:
        logging.disable(logging.NOTSET)
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(
        {key: json.dumps(x, ensure_ascii=False) for key, x in metadata.items()}
    )
    with atomic(path) as draft:
        program.save(draft, external_data=False)
    return metadata


def _row_metadata(schema: Schema, graph: RowGraph) -> dict[str, Any]:
    if schema.image:
        return {"outside_the_graph": IMAGES + INK * schema.image.ink}
    return {
        "outside_the_graph": TABLE + SEQUENCES * bool(schema.order),
        "numbers": [column.name for column in graph.plain],
        "codes": [column.name for column in graph.coded],
        "vocabulary": {column.name: column.levels for column in graph.coded},
    }
