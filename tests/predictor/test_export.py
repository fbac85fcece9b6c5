import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

import zoo as library
from recipes.config import compose
from zoo import pipeline
from zoo.data.column import Column
from zoo.data.schema import Schema
from zoo.images.image_set import ImageSet
from zoo.io.table import Table
from zoo.prepare import pose
from zoo.series.model import SeriesModel
from zoo.tables.graph import TableGraph

pytestmark = pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
SOLVED_OR_GROWN = ("knn", "pnn", "polynomial", "cascade")


def trained(frame, *overrides):
    stages = compose(list(overrides)).stages
    has_epochs = not {f"model={name}" for name in SOLVED_OR_GROWN} & set(overrides)
    settings = compose(
        [
            "eval.folds=0",
            "members=2",
            *(f"stages.{name}.epochs=4" for name in stages if has_epochs),
            *overrides,
        ]
    )
    return pipeline.solve(pose(settings, frame), quick=True).predictor


def opened(file):
    session = onnxruntime.InferenceSession(file)
    return session, {key: json.loads(x) for key, x in session.get_modelmeta().custom_metadata_map.items()}


def feeds(frame, metadata):
    """As a stranger would make them, from the metadata alone."""
    frame = frame.assign(sold=(pd.to_datetime(frame["sold"]) - pd.Timestamp("1970")).dt.days)
    codes = [
        [len(words) if pd.isna(x) else words.index(x) if x in words else -1 for x in frame[name]]
        for name, words in metadata["vocabulary"].items()
    ]
    inputs = {"numbers": frame[metadata["numbers"]].to_numpy(float), "codes": np.array(codes).T}
    return {name: x for name, x in inputs.items() if x.size}


@pytest.mark.parametrize(
    "overrides",
    [
        ["model=mlp", "data.target=[price,area]", "data.log=[area]"],
        [
            "model.drop_connect=0.2",
            "model=mlp",
            "data.target=price",
            "model.batch_norm=true",
            "model.hidden_sizes=[8]",
            "members=1",
        ],
        ["model=perceptron", "data.target=band", "stages.train.batch_size=30", "data.features=[area,age]"],
        ["model=knn", "data.target=colour"],
        ["model=pnn", "data.target=colour"],
        [
            "model=polynomial",
            "data.target=price",
            "data.features=[colour,band]",
            "data.ordered={}",
            "data.categorical=band",
        ],
        [
            "model=cascade",
            "data.target=price",
            "model.max_hidden=2",
            "members=1",
            "stages.train.validation=0",
            "stages.train.patience=null",
        ],
        ["model=jordan", "data.target=colour"],
        ["model=dbn", "data.target=band"],
        ["model=autoencoder"],
        ["model=rbm"],
    ],
    ids=lambda overrides: overrides[0],
)
def test_a_table_model_gives_in_onnxruntime_what_it_predicts(homes, tmp_path, overrides):
    homes["band"] = pd.cut(homes["area"], 3, labels=list("SML")).astype(str)
    is_ordered = "data.target=band" not in overrides and "data.ordered={}" not in overrides
    model = trained(
        homes, *(x for x in overrides if x != "data.ordered={}"), *["data.ordered.band=[S,M,L]"] * is_ordered
    )
    model.export(tmp_path / "model.onnx")
    session, metadata = opened(tmp_path / "model.onnx")

    new = homes[:7].copy()  # the fourth lacks its age
    new.loc[0, ["colour", "band"]], new.loc[1, ["colour", "band", "sold"]] = "teal", None
    for rows in (new[:1], new):
        expected = model.predict(rows) if model.schema.targets else model.encode(rows)
        expected = expected.drop(columns="prediction") if metadata["labels"] else expected
        expected = expected.filter(regex="^(?!low|high)")  # the graph has no intervals unless it is asked
        np.testing.assert_allclose(
            np.column_stack(session.run(None, feeds(rows, metadata))), expected, rtol=1e-4, atol=1e-5
        )


def test_the_command_exports_one_file_for_images(zoo, draw, tmp_path):
    assert "Decoding an image" in zoo("export", "lenet5-mnist", "-o", "out/model.onnx").out
    (file,) = (tmp_path / "out").iterdir()
    assert b".py" not in file.read_bytes()
    (session, metadata), model = opened(file), library.load("lenet5-mnist")
    assert metadata["labels"] == list(range(10))
    seven = sorted(draw().glob("*/*"))[17:24]
    for files in (seven, seven[:1]):
        pixels = np.array(list(ImageSet.of(files).read(model.schema.image)), np.float32)
        np.testing.assert_allclose(
            session.run(None, {"pixels": pixels})[0], model.predict(files).iloc[:, 1:], atol=1e-5
        )


@pytest.mark.parametrize("overrides", [[], ["model=lstm", "model.bidirectional=true"]])
def test_sequences_go_in_padded(tmp_path, overrides):
    rng, lengths = np.random.default_rng(0), np.array([3, 1, 2, 3, 2, 1, 3])
    frame = pd.DataFrame({"id": np.arange(7).repeat(lengths), "x": rng.normal(size=15)})
    model = trained(
        frame.assign(y=frame["id"] % 2),
        "recipe=sequences",
        "data.id=id",
        "data.target=y",
        "members=1",
        *overrides,
    )
    model.export(tmp_path / "model.onnx")
    numbers = np.full((7, 3, 1), np.nan)
    numbers[np.arange(3) < lengths[:, None], 0] = frame["x"]
    (found,) = opened(tmp_path / "model.onnx")[0].run(None, {"numbers": numbers, "lengths": lengths})
    np.testing.assert_allclose(
        found[:, 1], model.predict(frame)["p_1"].groupby(frame["id"]).first(), atol=1e-5
    )


def test_a_forecaster_exports_its_step(tmp_path):
    forecaster = trained(None, "recipe=ldeaths", "data.window=2", "stages.train.weight_decay=0", "members=1")
    outside = forecaster.export(tmp_path / "model.onnx")["outside_the_graph"]
    assert "forecast loop" in outside and "pretrained network" in outside
    (parts,), _ = forecaster.model.decompose(forecaster.series[0], 1)
    values = {
        "remainder": parts.remainder[-forecaster.model.method.window.span :],
        "level": parts.level[-2:],
        "pull": [parts.pull],
    }
    (step,) = opened(tmp_path / "model.onnx")[0].run(
        None, {name: np.float32(x)[None, :, None] for name, x in values.items()}
    )
    fitted_part = SeriesModel.forecast(forecaster.model, forecaster.series, 1)
    np.testing.assert_allclose(parts.restore(step[0]), fitted_part[0, 0], rtol=1e-5)


def test_a_missing_extra_gives_the_install_command(zoo, monkeypatch):
    monkeypatch.setattr("zoo.predictor.onnx.find_spec", lambda name: None)
    assert "pip install onnx onnxscript" in zoo("export", "mlp-mnist").err


def test_the_graph_reads_every_kind_of_column_as_the_schema_does():
    schema = Schema(
        [
            Column("sold", "date", cycles=["year", "week"]),
            Column("size", "ordered", levels=["S", "M", "L"]),
            Column("area", "number", sentinels=[-99, 999]),
            Column("colour", "category", levels=["blue", "red"]),
            Column("built", "date", cycles=["year"]),
            Column("age", "number", sentinels=[-1]),
        ],
        [],
    )
    frame = pd.DataFrame(
        {
            "sold": ["2021-03-04", "2022-11-30", None],
            "size": ["L", "XL", None],
            "area": [-99, -1, 999],
            "colour": ["red", None, "teal"],
            "built": pd.to_datetime(["1990-07-01", None, "2001-01-15"]),
            "age": [np.inf, -1, -99],
        }
    )
    graph, rows = TableGraph(schema), schema.encode(Table(frame))[0]
    cells = feeds(frame.assign(built=(frame["built"] - pd.Timestamp("1970")).dt.days), graph.metadata)
    numbers, categories = graph(*map(torch.tensor, cells.values()))
    torch.testing.assert_close(numbers, rows.numbers, equal_nan=True, rtol=0, atol=1e-6)
    assert categories.tolist() == rows.categories.tolist() == [[1], [2], [-1]]
