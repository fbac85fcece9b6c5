"""Inputs of each kind for `interface_speed.py`.

Each maker takes a scale: 1 is small, and 10 is large. Another `draw` gives new data of the same form.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from zoo.images.named_sets import IMAGE_SETS

SEED = 17
SERIES_LENGTH, HORIZON, SEQUENCE_LENGTH = 96, 12, 40


@dataclass
class Workload:
    """A user's data, and what they would say about it. A table's target is the column `y`."""

    size: str
    data: pd.DataFrame | list[Image.Image]
    recipe: str = "table"
    keys: dict[str, str] = field(default_factory=lambda: {"data.target": "y"})
    labels: list[str] = field(default_factory=list)  # of images

    @property
    def frame(self) -> pd.DataFrame:
        assert isinstance(self.data, pd.DataFrame)
        return self.data

    def write(self, folder: Path) -> Path:
        """Save it as a user would have it: a CSV file, or a folder of PNG files for each class."""
        if isinstance(self.data, pd.DataFrame):
            self.data.to_csv(folder / "data.csv", index=False)
            return folder / "data.csv"
        for number, (image, label) in enumerate(zip(self.data, self.labels, strict=True)):
            (class_folder := folder / "data" / label.replace("/", " ")).mkdir(parents=True, exist_ok=True)
            image.save(class_folder / f"{number}.png")
        return folder / "data"


def long(scale: int, draw: int = 0) -> Workload:
    rng, n = np.random.default_rng(SEED + draw), 2000 * scale
    frame = pd.DataFrame(rng.gamma(2, size=(n, 14)).round(3)).add_prefix("x")
    for name, n_levels in {"shop": 30, "brand": 8, "channel": 3, "tier": 4}.items():
        frame[name] = [f"{name} {level}" for level in rng.integers(n_levels, size=n)]
    frame["items"] = rng.poisson(4, n)
    signal = np.log(frame["x0"] + 1) * frame["items"] + np.tanh(frame["x1"] - 2) + (frame["tier"] == "tier 0")
    frame["x2"] = frame["x2"].mask(rng.random(n) < 0.1)
    return Workload(f"{n:,} × 20", frame.assign(y=(signal + rng.normal(0, 0.5, n)).round(3)))


def wide(scale: int, draw: int = 0) -> Workload:
    rng, width = np.random.default_rng(SEED + draw), 500 * scale
    factors = rng.normal(size=(100, 8))
    values = factors @ rng.normal(size=(8, width)) + 2 * rng.normal(size=(100, width))
    frame = pd.DataFrame(values.round(3)).add_prefix("gene")
    target = (factors[:, 0] + factors[:, 1] ** 2 + rng.normal(0, 0.5, 100)).round(3)
    return Workload(f"100 × {width:,}", pd.concat([frame, pd.Series(target, name="y")], axis=1))


def classes(scale: int, draw: int = 0) -> Workload:
    rng, n = np.random.default_rng(SEED + draw), 600 * scale
    labels = rng.integers(30, size=n)
    values = rng.normal(size=(30, 12))[labels] + rng.normal(size=(n, 12))
    frame = pd.DataFrame(values.round(3)).add_prefix("x").assign(y=[f"kind {label}" for label in labels])
    return Workload(f"{n:,} rows, 30 classes", frame)


def text(scale: int, draw: int = 0) -> Workload:
    rng, n = np.random.default_rng(SEED + draw), 500 * scale
    words = ["".join(rng.choice(list("etaoinshrdlu"), rng.integers(3, 9))) for _ in range(3000)]
    chances = rng.gamma(3, size=(4, len(words))) / np.arange(1, len(words) + 1)  # Zipf's law, by topic
    topics = rng.integers(4, size=n)
    notes = [" ".join(rng.choice(words, 25, p=chances[topic] / chances[topic].sum())) for topic in topics]
    return Workload(f"{n:,} × 25 words", pd.DataFrame({"note": notes, "y": [f"topic {t}" for t in topics]}))


def series(scale: int, draw: int = 0) -> Workload:
    rng, n, months = np.random.default_rng(SEED + draw), 100 * scale, np.arange(SERIES_LENGTH)
    season = rng.uniform(0, 0.3, (n, 1)) * np.sin(2 * np.pi * (months / 12 + rng.random((n, 1))))
    drift, noise = rng.normal(size=(2, n, SERIES_LENGTH))
    sales = np.exp(rng.normal(5, 1, (n, 1)) + season + 0.02 * drift.cumsum(1) + 0.05 * noise)
    dates = pd.date_range("2015", periods=SERIES_LENGTH, freq="MS")
    index = pd.MultiIndex.from_product(
        [[f"item {draw * n + i}" for i in range(n)], dates], names=["item", "month"]
    )
    keys = {"data.target": "y", "data.time": "month", "data.id": "item"}
    frame = pd.DataFrame({"y": sales.ravel().round(1)}, index).reset_index()
    return Workload(f"{n:,} × {SERIES_LENGTH} months", frame, "series", keys)


def sequences(scale: int, draw: int = 0) -> Workload:
    rng, n, steps = np.random.default_rng(SEED + draw), 200 * scale, np.arange(SEQUENCE_LENGTH)
    gaits = rng.integers(3, size=n)
    waves = np.sin((0.3 + 0.15 * gaits)[:, None, None] * steps[:, None] + 6 * rng.random((n, 1, 3)))
    frame = pd.DataFrame((waves + rng.normal(0, 0.5, waves.shape)).reshape(-1, 3).round(3)).add_prefix("x")
    frame["clip"] = np.repeat([f"clip {draw * n + i}" for i in range(n)], SEQUENCE_LENGTH)
    frame["y"] = np.repeat([f"gait {gait}" for gait in gaits], SEQUENCE_LENGTH)
    keys = {"data.target": "y", "data.id": "clip"}
    return Workload(f"{n:,} × {SEQUENCE_LENGTH} steps", frame, "sequences", keys)


def images(scale: int, draw: int = 0) -> Workload:
    n, clothes = 300 * scale, IMAGE_SETS["fashion_mnist"]()[0]
    taken = slice(len(clothes) - (draw + 1) * n, len(clothes) - draw * n)
    pictures = [Image.fromarray(np.asarray(pixels)) for pixels in clothes.images[taken]]
    return Workload(f"{n:,} of 28 × 28", pictures, "images", {}, list(clothes.labels[taken]))


WORKLOADS: dict[str, Callable[..., Workload]] = {
    make.__name__: make for make in (long, wide, classes, text, series, sequences, images)
}
