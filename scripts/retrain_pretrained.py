"""Retrain the shipped weights by their recipes, and rewrite their cards. Run it in a checkout."""

import argparse
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import zoo
from recipes.config import compose
from zoo import pipeline, pretrained
from zoo.errors import choose
from zoo.evaluation.assessment import metric_name
from zoo.images.named_sets import IMAGE_SETS
from zoo.predictor.storage import write
from zoo.prepare import pose, prepare
from zoo.training.fitting import Fit
from zoo.unsupervised.assessment import annealing_steps

RECIPES = {
    "convnet-mnist": ("mnist_convnet", "A convolutional network for handwritten digits"),
    "convnet-fashion": ("fashion_convnet", "A convolutional network for ten kinds of clothes"),
    "lenet5-mnist": ("mnist_lenet", "LeNet-5 for handwritten digits"),
    "mlp-mnist": ("mnist_mlp", "A multilayer perceptron for handwritten digits"),
    "rbm-mnist": ("mnist_rbm", "An RBM that encodes and samples handwritten digits"),
    "dbn-mnist": ("mnist_dbn", "A deep belief network that reads and samples handwritten digits"),
    "sda-mnist": ("mnist_sda", "Stacked denoising autoencoders for handwritten digits"),
    "autoencoder-mnist": ("mnist_autoencoder", "A deep autoencoder that holds a digit in 30 numbers"),
    "forecaster": ("pretrain_forecaster", "Forecasts any series, with intervals and with no training"),
}
CREDITS = {
    "mnist": "MNIST, by LeCun, Cortes and Burges",
    "fashion_mnist": "Fashion-MNIST, by Xiao, Rasul and Vollgraf of Zalando Research",
}


def trained(recipe: str) -> Any:
    settings = compose([f"recipe={recipe}", "eval.folds=0"])
    return pipeline.run(settings, prepare(settings)).predictor


def ship(name: str, predictor: Any) -> None:
    """The card's score is that of the files that are shipped, whose weights are rounded."""
    (recipe, title), folder = RECIPES[name], pretrained.FOLDER / name
    predictor.fingerprints = np.arange(0)  # half a megabyte, and derived from data that is not ours to ship
    if getattr(predictor.model, "has_likelihood", False):  # log Z must be that of the rounded weights
        rbm = predictor.model.network.half().float()
        predictor.model.normalise(
            predictor.baselines["independent"].network.visible_bias, annealing_steps(rbm)
        )
    with tempfile.TemporaryDirectory() as draft:
        write(predictor.state(), Path(draft, name), compact=True)
        shutil.copytree(Path(draft, name), folder, dirs_exist_ok=True)
    shipped = zoo.load(folder)
    score, entries = (forecaster_card if shipped.kind == "series" else image_card)(shipped, recipe)
    card = {
        "summary": f"{title}; {score}",
        "command": f"zoo train recipe={recipe}",
        **entries,
        "sha256": json.loads((folder / "model.json").read_text("utf-8"))["weights_sha256"],
    }
    (folder / "card.json").write_text(json.dumps(card, indent=2) + "\n", "utf-8")
    print(f"{name}: {card['summary']}")


def image_card(shipped: Any, recipe: str) -> tuple[str, dict[str, Any]]:
    """Return the test score in words, and the card's entries on the data and the score."""
    data = str(compose([f"recipe={recipe}"]).data.name)
    scores = shipped.evaluate(IMAGE_SETS[data]()[1]).scores
    inputs, score = shipped.model.inputs, scores.table["model"][scores.metric]
    shown = f"{score.value:.2%}" if scores.metric == "accuracy" else f"{score.value:.1f}"
    return f"test {metric_name(scores.metric)} {shown}", {
        "data": f"{CREDITS[data]}: 60,000 training and 10,000 test images",
        "preprocessing": asdict(shipped.schema.image)
        | {"centre": inputs.centre.tolist(), "gain": inputs.gain.tolist()},
        "labels": shipped.schema.labels,
        "score": {"metric": scores.metric, **score._asdict()},
    }


def forecaster_card(shipped: Any, recipe: str) -> tuple[str, dict[str, Any]]:
    """Return the same for the forecaster, which is scored on its recipe's held-out simulated series."""
    problem = pose(compose([f"recipe={recipe}"]))
    baselines = problem.baselines(problem.final_training_set, quick=True)
    assessment = problem.assess([baselines], Fit(shipped.model, shipped.architecture, {}))
    score, naive = (assessment.scores.table[name]["mase"] for name in ("model", "seasonal_naive"))
    return f"MASE on simulated series {score.value / naive.value:.2f} of the last season's", {
        "data": "Series from zoo.simulation alone. docs/benchmarks.md has its scores on real ones.",
        "quantiles": shipped.module.quantiles,
        "score": {
            "metric": "mase",
            **score._asdict(),
            "on": assessment.protocol.description,
            "seasonal_naive": naive.value,
            **assessment.details(),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(RECIPES)} (default: all)")
    parser.add_argument("--run", type=Path, help="take the one NAME from this finished run of its recipe")
    options = parser.parse_args()
    if options.run and len(options.names) != 1:
        parser.error("--run goes with one NAME")
    for name in options.names or RECIPES:
        recipe, _ = choose("name", name, RECIPES)
        ship(name, zoo.load(options.run) if options.run else trained(recipe))


if __name__ == "__main__":
    main()
