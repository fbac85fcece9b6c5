"""How close restored photographs and filled blanks come to the truth.

python scripts/benchmarks/restoring_quality.py FOLDER      with the photographs in one folder a class
"""

import argparse
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageOps
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from timing import one_thread
from torch import Tensor

import zoo
from zoo.data.named_tables import BUNDLED

SIZE, HELD_OUT_EVERY = (128, 96), 6
NOISE = "stages.train.noise"
HAZE = {f"{NOISE}.name": "restoring_quality.haze"}
DENSE = {"kind": "images", "data.image_size": 16, "model.hidden_sizes": [256, 64], "model.activation": "relu"}
DENSE |= {"stages.train.augment.shift": 0.3, "stages.train.augment.rotate": 180}


def haze(images: Tensor) -> Tensor:
    fog = 0.8 * torch.rand_like(images[:, :1, :1, :1])
    return (1 - fog) * images + fog


def write_photographs(source: Path, folder: Path) -> None:
    """Write each photograph clear, as a PNG, and in fog, as a JPEG, under train/ or test/."""
    rng = np.random.default_rng(0)
    for number, file in enumerate(sorted(source.glob("*/*.jpg"))):
        clear, thickness = ImageOps.fit(Image.open(file).convert("RGB"), SIZE), rng.uniform(0.2, 0.7)
        foggy = Image.blend(clear, Image.new("RGB", SIZE, "white"), thickness)
        for name, image in {f"clear/{number}.png": clear, f"foggy/{number}.jpg": foggy}.items():
            path = folder / ("train" if number % HELD_OUT_EVERY else "test") / name
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path, quality=95)


def photographs(folder: Path) -> None:
    clear, foggy = (
        np.array([Image.open(file) for file in sorted((folder / "test" / name).iterdir())])
        for name in ("clear", "foggy")
    )
    noisy = (clear + np.random.default_rng(0).normal(0, 25.5, clear.shape)).clip(0, 255).astype(np.uint8)
    cases: dict[str, tuple[np.ndarray, str, str, Mapping[str, object]]] = {
        "from haze": (foggy, "clear", "restore", HAZE),
        "from pairs": (foggy, "foggy", "restore", {"data.clean_path": str(folder / "train/clear")}),
        "dense, from haze": (foggy, "clear", "autoencoder", DENSE | HAZE),
        "Gaussian noise": (noisy, "clear", "restore", {f"{NOISE}.name": "gaussian", f"{NOISE}.level": 0.1}),
    }
    for name, (spoilt, training, recipe, settings) in cases.items():
        predictor = zoo.train(folder / "train" / training, recipe=recipe, settings=settings).predictor
        restored = np.array(predictor.reconstruct(list(spoilt), as_images=True))
        before, after = (
            np.sqrt(((x - clear.astype(float)) ** 2).mean((1, 2, 3))) for x in (spoilt, restored)
        )
        closer = f"{(after < before).sum()} of {len(clear)} are closer"
        print(f"{name}: RMSE from {before.mean():.1f} to {after.mean():.1f}; {closer}", flush=True)
    compression = zoo.train(folder / "train/clear", recipe="autoencoder", settings=DENSE)
    print(compression.scores.round(2), flush=True)


def blanks(name: str) -> None:
    whole = pd.read_csv(BUNDLED / f"{name}.csv").sample(frac=1, random_state=0)[:1500]
    with_blanks = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.1)
    n_train, numbers = len(whole) * 3 // 4, whole.select_dtypes("number").columns
    train, test = with_blanks[:n_train], with_blanks[n_train:]
    plain, denoising = (
        zoo.train(train, recipe=recipe, settings={"eval.folds": 0}).predictor
        for recipe in ("autoencoder", "denoising_autoencoder")
    )
    imputer = IterativeImputer().set_output(transform="pandas").fit(train[numbers])
    guesses = {
        "the median": test.fillna(train[numbers].median()),
        "denoising, reconstructed": denoising.reconstruct(test),
        "denoising, only blanks": denoising.fill_blanks(test),
        "plain, only blanks": plain.fill_blanks(test),
        "IterativeImputer": imputer.transform(test[numbers]),
    }
    for method, guess in guesses.items():
        errors = (guess[numbers].astype(float) - whole[n_train:][numbers]) / whole[numbers].std()
        rmse = np.sqrt(np.mean(errors.to_numpy()[test[numbers].isna()] ** 2))
        print(f"{name}, {method}: {rmse:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    source = parser.parse_args().folder
    one_thread()
    warnings.simplefilter("ignore")
    for name in ("abalone", "boston"):
        blanks(name)
    with tempfile.TemporaryDirectory() as folder:
        write_photographs(source, Path(folder))
        photographs(Path(folder))


if __name__ == "__main__":
    main()
