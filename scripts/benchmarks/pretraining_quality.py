"""What pretraining on all of MNIST's training images gains with 1,000 labels, on the test set."""

import argparse

import numpy as np

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import prepare

FEW_LABELS = ["data.train_size=1000", "stages.train.epochs=300"]
PLAIN = ["model.dropout=0", "model.input_dropout=0", "stages.train.label_smoothing=0"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["mnist_dbn", "mnist_sda"])
    parser.add_argument("--seeds", type=int, default=1, help="each draws its own labels")
    parser.add_argument("--plain", action="store_true", help="no dropout or label smoothing, for either")
    options = parser.parse_args()
    for recipe in options.recipes:
        tables = []
        for seed in range(options.seeds):
            settings = compose(
                [f"recipe={recipe}", *FEW_LABELS, *PLAIN * options.plain, f"seed={seed}", f"eval.seed={seed}"]
            )
            tables.append(pipeline.run(settings, prepare(settings)).assessment.scores.table)
        means = {who: np.mean([table[who]["accuracy"].value for table in tables]) for who in tables[0]}
        print(f"{recipe}:", ", ".join(f"{who} {mean:.2%}" for who, mean in means.items()), flush=True)


if __name__ == "__main__":
    main()
