"""A saved model as one ONNX file, whose metadata says how to feed it."""

import json
import logging
import warnings
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from zoo.errors import ZooError
from zoo.io.files import atomic
from zoo.models import KNN, CascadeCorrelation

EXAMPLE_ROWS = 3  # with fewer, the exporter would fix the batch size
ModuleT = TypeVar("ModuleT", bound=nn.Module)


class Graph(nn.Module):
    """A module of plain tensors, with no control flow that depends on their values."""

    output_names: list[str]
    metadata: dict[str, Any]  # each entry is stored as JSON
    has_tiny_constants = False  # the exporter's optimiser would take x + 1e-12 for x, so it is left out

    def example(self) -> dict[str, Tensor]:
        """Return a batch of `EXAMPLE_ROWS` for each input of `forward`, by the input's name."""
        raise NotImplementedError

    def free_axes(self) -> tuple[dict[int, torch.export.Dim], ...]:
        """Name the axes of each input that may have any size."""
        return ({0: torch.export.Dim("batch")},) * len(self.example())


def exportable(model: ModuleT) -> ModuleT:
    """Return a copy of a model in which nothing branches on a tensor's value."""
    model = deepcopy(model).eval()
    for network in model.modules():
        if isinstance(network, CascadeCorrelation):
            n_hidden = int(network.n_hidden)
            del network.n_hidden
            network.n_hidden = n_hidden  # type: ignore[assignment]
        elif isinstance(network, KNN):
            network.neighbours = network.neighbours_at_once  # type: ignore[method-assign]
    return model


def write_onnx(graph: Graph, path: Path, model_name: str) -> None:
    """Write the graph with a free batch size, and with its weights and metadata in the same file."""
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise ZooError("Exporting needs packages that are not installed: pip install onnx onnxscript")
    example = graph.example()
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph.eval(),
                tuple(example.values()),
                input_names=list(example),
                output_names=graph.output_names,
                dynamic_shapes=(graph.free_axes(),),
                dynamo=True,
                optimize=not graph.has_tiny_constants,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise ZooError(f"This {model_name} cannot be exported: {cause}") from error
    finally:
        logging.disable(logging.NOTSET)
    assert program
    if graph.has_tiny_constants:
        from onnxscript import optimizer

        optimizer.inline(program.model)
        optimizer.fold_constants(program.model, onnx_shape_inference=True)
        optimizer.remove_unused_nodes(program.model)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update(
        {key: json.dumps(entry, ensure_ascii=False) for key, entry in graph.metadata.items()}
    )
    with atomic(path) as draft:
        program.save(draft, external_data=False)
