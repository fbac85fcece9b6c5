"""The image recipes over several seeds, ConvNet against LeNet-5, and the shipped weights on new images."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import zoo
from recipes.commands.finetune import implied_settings
from recipes.config import compose
from zoo import pipeline
from zoo.images.image_set import ImageSet
from zoo.images.named_sets import IMAGE_SETS
from zoo.io.downloads import data_folder
from zoo.prepare import pose, prepare


def mean_and_spread(values: list[float]) -> str:
    return f"{np.mean(values):.2%} ± {100 * np.std(values, ddof=len(values) > 1):.2f}"


def recipe(name: str, seeds: list[int]) -> None:
    settings, start = compose(f"recipe={name}".split()), time.process_time()
    values = [
        assessment.scores.table["model"]["accuracy"].value
        for assessment in pipeline.score_seeds(pose(settings), seeds)
    ]
    each = (time.process_time() - start) / len(seeds)
    print(f"{name}: {mean_and_spread(values)} {values}, {each:.0f} CPU s a seed", flush=True)


def scanned(digit: Any, rng: np.random.Generator) -> Image.Image:
    """Inverted, enlarged to 100 to 300 pixels, and put anywhere on a page up to twice as large."""
    side = int(rng.integers(100, 301))
    spare = rng.integers(side // 4, side, 2)
    page = Image.new("L", tuple(side + spare), 255)
    page.paste(Image.fromarray(255 - digit).resize((side, side)), tuple(rng.integers(spare)))
    return page


def scans(name: str) -> None:
    model: Any = zoo.load(name)
    test, rng = IMAGE_SETS["mnist"]()[1], np.random.default_rng(0)
    parts = [test.images[start : start + 500] for start in range(0, len(test), 500)]
    on_paper = np.concatenate(
        [model.predict([scanned(x, rng) for x in part])["prediction"] for part in parts]
    )
    labels = np.array(test.labels, int)
    as_is, on_paper = np.mean(model.predict(test)["prediction"] == labels), np.mean(on_paper == labels)
    print(f"{name} on the test digits: {as_is:.2%} as they are, {on_paper:.2%} as scans", flush=True)


def defaults(seeds: list[int]) -> None:
    """`recipe=images` with each network, on training images that are held out."""
    fashion = "data=fashion_mnist", "eval.holdout=3000"
    for data in [
        ["data=digits"],
        ["data=mnist", "eval.holdout=3000", "data.train_size=1000"],
        [*fashion, "data.train_size=300"],
        [*fashion, "data.train_size=3000"],
        [f"data.path={data_folder() / 'ants_and_bees/train'}", "eval.holdout=0.4"],
    ]:
        for model in ("lenet", "convnet"):
            recipe(" ".join(["images", f"model={model}", *data]), seeds)


def fine_tuned(source: str, images: ImageSet, per_class: int, seeds: list[int], changes: list[str]) -> None:
    """Each seed draws its own labelled images of each class. Up to 200 others of each are scored."""
    accuracies = dict[str, list[float]]()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            drawn = Counter[str]()
            for i in np.random.default_rng(seed).permutation(len(images)):
                drawn[label := images.labels[i]] += 1
                if drawn[label] <= per_class + 200:
                    part = "train" if drawn[label] <= per_class else "test"
                    (class_folder := Path(folder, part, label.replace("/", " "))).mkdir(
                        parents=True, exist_ok=True
                    )
                    Image.fromarray(np.asarray(images.images[i])).save(class_folder / f"{i}.png")
            given = [f"data.path={folder}/train", f"data.test_path={folder}/test", f"seed={seed}", *changes]
            settings = compose([*implied_settings(source, given), *given])
            run = pipeline.run(settings, prepare(settings))
        for name, accuracy in run.scores["accuracy"].items():
            accuracies.setdefault(name, []).append(accuracy)
    print(
        f"{source} on {per_class} a class of {images.name}:",
        {name: mean_and_spread(values) for name, values in accuracies.items()},
        flush=True,
    )


def main() -> None:
    parts = [
        "mnist_softmax",
        "mnist_mlp",
        "mnist_lenet",
        "mnist_convnet",
        "mnist_committee",
        "mnist_deep_mlp",
    ]
    parts += ["fashion_convnet", "defaults", "scans", "symbols", "clothes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"of {', '.join(parts)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--source", default="convnet-mnist", help="for scans, symbols and clothes")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="for symbols and clothes")
    options = parser.parse_args()
    for part in options.parts:
        if part == "defaults":
            defaults(options.seeds)
        elif part == "scans":
            scans(options.source)
        elif part == "symbols":
            fine_tuned(options.source, IMAGE_SETS["digits"]()[0], 5, options.seeds, options.set)
        elif part == "clothes":
            fine_tuned(options.source, IMAGE_SETS["fashion_mnist"]()[0], 30, options.seeds, options.set)
        else:
            recipe(part, options.seeds)


if __name__ == "__main__":
    main()
