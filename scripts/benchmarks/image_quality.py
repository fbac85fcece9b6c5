"""The MNIST recipes over several seeds, and the shipped LeNet-5 on scans and fine-tuned on few labels."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import zoo
from recipes.commands.finetune import implied_settings
from recipes.config import compose
from zoo import pipeline
from zoo.images.named_sets import IMAGE_SETS
from zoo.prepare import pose, prepare


def mean_and_spread(values: list[float]) -> str:
    return f"{np.mean(values):.2%} ± {100 * np.std(values, ddof=len(values) > 1):.2f}"


def recipe(name: str, seeds: list[int]) -> None:
    settings, start = compose([f"recipe={name}"]), time.perf_counter()
    values = [
        assessment.scores.table["model"]["accuracy"].value
        for assessment in pipeline.score_seeds(pose(settings), seeds)
    ]
    each = (time.perf_counter() - start) / len(seeds)
    print(f"{name}: {mean_and_spread(values)} {values}, {each:.0f} s a seed", flush=True)


def scanned(digit: Any, rng: np.random.Generator) -> Image.Image:
    """Inverted, enlarged to 100 to 300 pixels, and put anywhere on a page up to twice as large."""
    side = int(rng.integers(100, 301))
    spare = rng.integers(side // 4, side, 2)
    page = Image.new("L", tuple(side + spare), 255)
    page.paste(Image.fromarray(255 - digit).resize((side, side)), tuple(rng.integers(spare)))
    return page


def scans() -> None:
    model: Any = zoo.load("lenet5-mnist")
    test, rng = IMAGE_SETS["mnist"]()[1], np.random.default_rng(0)
    parts = [test.images[start : start + 500] for start in range(0, len(test), 500)]
    on_paper = np.concatenate(
        [model.predict([scanned(x, rng) for x in part])["prediction"] for part in parts]
    )
    labels = np.array(test.labels, int)
    as_is, on_paper = np.mean(model.predict(test)["prediction"] == labels), np.mean(on_paper == labels)
    print(f"lenet5-mnist on the test digits: {as_is:.2%} as they are, {on_paper:.2%} as scans", flush=True)


def few_labels(seeds: list[int], changes: list[str]) -> None:
    """Each seed draws its own 5 labels a class from scikit-learn's digits. All the others are scored."""
    (digits,), accuracies = IMAGE_SETS["digits"](), dict[str, list[float]]()
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            for i in np.random.default_rng(seed).permutation(len(digits)):
                class_folder = Path(folder, "train", digits.labels[i])
                if len(list(class_folder.glob("*"))) >= 5:
                    class_folder = Path(folder, "test", digits.labels[i])
                class_folder.mkdir(parents=True, exist_ok=True)
                Image.fromarray(np.asarray(digits.images[i])).save(class_folder / f"{i}.png")
            given = [f"data.path={folder}/train", f"data.test_path={folder}/test", f"seed={seed}", *changes]
            settings = compose([*implied_settings("lenet5-mnist", given), *given])
            run = pipeline.run(settings, prepare(settings))
        for name, accuracy in run.scores["accuracy"].items():
            accuracies.setdefault(name, []).append(accuracy)
    print(
        "Fine-tuning on 5 labels a class:",
        {name: mean_and_spread(values) for name, values in accuracies.items()},
    )


def main() -> None:
    parts = ["mnist_softmax", "mnist_mlp", "mnist_lenet", "scans", "few_labels"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"of {', '.join(parts)}")
    parser.add_argument("--seeds", type=int, nargs="+", help="default: 0 to 2; for few_labels, 0 to 4")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="for few_labels")
    options = parser.parse_args()
    for part in options.parts:
        if part == "scans":
            scans()
        elif part == "few_labels":
            few_labels(options.seeds or [0, 1, 2, 3, 4], options.set)
        else:
            recipe(part, options.seeds or [0, 1, 2])


if __name__ == "__main__":
    main()
