"""What semi-supervised training gains over the same network on the labels alone.

python scripts/benchmarks/few_labels_quality.py mnist                  1,000 labels, on the test set
python scripts/benchmarks/few_labels_quality.py mnist --labels 100
python scripts/benchmarks/few_labels_quality.py breast_cancer pima     50 labels in each fold
"""

import argparse

import pandas as pd
import torch

from recipes.config import compose
from zoo import pipeline
from zoo.prepare import pose

FEW = ["recipe=semi_supervised", "data.train_size=50"]
CASES = {
    "mnist": ["recipe=mnist_semi_supervised"],
    "breast_cancer": [*FEW, "data=breast_cancer"],
    "pima": [*FEW, "data=pima"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--labels", type=int)
    parser.add_argument("--seeds", type=int, default=3, help="each draws its own labels")
    options = parser.parse_args()
    torch.set_num_threads(1)
    labels = [f"data.train_size={options.labels}"] if options.labels else []
    for case in options.cases:
        scores = []
        for seed in range(options.seeds):
            settings = compose([*CASES[case], *labels, f"seed={seed}", f"eval.seed={seed}"])
            run = pipeline.solve(pose(settings), quick=True)
            scores.append(run.scores.loc[["model", "labels_alone"], ["accuracy", "log_loss"]])
        summary = pd.concat(scores).groupby(level=0).agg(["mean", "std"])
        print(f"{case}\n{summary.round(4)}\n", flush=True)


if __name__ == "__main__":
    main()
