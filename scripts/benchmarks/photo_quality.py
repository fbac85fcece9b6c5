"""Accuracy and time on photographs, beside a hand-written timm script and training from scratch.

    python scripts/benchmarks/photo_quality.py FOLDER [CONTENDER ...]

FOLDER holds train/ and val/, each with one folder a class, as the ants and bees of PyTorch's tutorial do.
Each contender is a whole command on one thread, imports included. The zoo's also fit their baselines, save
the model and write the report. Times are multiples of the first contender's.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

BACKBONE = "timm/resnet18.a1_in1k"
BY_HAND = """
import sys, timm, torch
from sklearn.linear_model import LogisticRegressionCV
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

name, folder, use_test_size = sys.argv[1], sys.argv[2], sys.argv[3] == "test"
model = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0).eval()
config = timm.data.resolve_model_data_config(model, use_test_size=use_test_size)

@torch.no_grad()
def features(part):
    images = ImageFolder(f"{folder}/{part}", timm.data.create_transform(**config))
    return torch.cat([model(x) for x, _ in DataLoader(images, 16)]).numpy(), images.targets

head = LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000).fit(*features("train"))
x, y = features("val")
print((head.predict(x) == y).mean())
"""
COMMANDS = {
    "resnet18": ["finetune", BACKBONE],
    "resnet18_224": ["finetune", BACKBONE, "data.image_size=224"],
    "default": ["train", "recipe=photos"],
    "scratch": ["train", "recipe=images", "model=lenet"],
}
CONTENDERS = ["by_hand_test_size", "by_hand_training_size", *COMMANDS]


def run(*arguments: object) -> str:
    command, one_thread = [sys.executable, *map(str, arguments)], os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=one_thread, check=True, stdout=subprocess.PIPE, text=True).stdout


def accuracy(contender: str, folder: Path) -> float:
    if contender not in COMMANDS:
        return float(run("-W", "ignore", "-c", BY_HAND, BACKBONE, folder, contender.split("_")[2]))
    with tempfile.TemporaryDirectory() as scratch:
        out, data = Path(scratch, "run"), [f"data.path={folder}/train", f"data.test_path={folder}/val"]
        run("-m", "recipes", *COMMANDS[contender], *data, f"out={out}")
        return json.loads((out / "metrics.json").read_text())["scores"]["model"]["accuracy"]["value"]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(folder: str, *contenders: str) -> None:
    if unknown := set(contenders) - set(CONTENDERS):
        sys.exit(f"Unknown contender {unknown.pop()}. Choose from {', '.join(CONTENDERS)}.")
    first = 0.0
    for contender in contenders or CONTENDERS:
        start = cpu_seconds()
        score, seconds = accuracy(contender, Path(folder)), cpu_seconds() - start
        first = first or seconds
        print(f"{contender:22} {score:7.1%} {seconds:6.1f} CPU s {seconds / first:5.2f}×", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
