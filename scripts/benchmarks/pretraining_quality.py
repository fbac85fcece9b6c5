"""What pretraining on all of MNIST's training images gains with 1,000 labels, on the test set."""

import argparse

import pandas as pd

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose

FEW_LABELS = ["data.train_size=1000", "stages.train.epochs=300"]
PLAIN = ["model.dropout=0", "model.input_dropout=0", "stages.train.label_smoothing=0"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["mnist_dbn", "mnist_sda"])
    parser.add_argument("--seeds", type=int, default=1, help="each draws its own labels")
    parser.add_argument("--plain", action="store_true", help="no dropout or label smoothing, for either")
    options = parser.parse_args()
    for recipe in options.recipes:
        accuracies = []
        for seed in range(options.seeds):
            settings = compose(
                [f"recipe={recipe}", *FEW_LABELS, *PLAIN * options.plain, f"seed={seed}", f"eval.seed={seed}"]
            )
            accuracies.append(pipeline.solve(pose(settings)).scores["accuracy"])
        means = pd.DataFrame(accuracies).mean()
        print(f"{recipe}:", ", ".join(f"{name} {mean:.2%}" for name, mean in means.items()), flush=True)


if __name__ == "__main__":
    main()
