"""Each kind of run as a whole command on a GPU. Without one, all of this is skipped."""

import json

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import zoo as library

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

TABLE, CLASSES = "data.path=homes.csv data.target=price", "data.path=homes.csv data.target=colour"
COMMANDS = {
    "weights and words": f"train {TABLE} data.weight=area data.text=[note]",
    "two inputs": f"train {CLASSES} data.features=[area,price]",
    "few labels": f"train recipe=semi_supervised {CLASSES} data.train_size=30",
    "few labelled images": "train recipe=semi_supervised kind=images data=digits data.train_size=50",
    "sequences": "train recipe=sequences data.path=sales.csv data.target=units data.time=month data.window=4",
    "series": "train recipe=nottem",
    "forecaster": "finetune forecaster data.path=sales.csv data.target=units",
    "simulated": "train recipe=pretrain_forecaster model.width=16",
    "convnet": "finetune convnet-mnist data.path=photos",
    "backbone": "finetune tiny data.path=photos",
    "backbone's body": "finetune tiny data.path=photos stages.train.freeze=[] stages.train.trial=0",
    "restorer": "train recipe=restore data.path=photos stages.train.noise.name=gaussian",
    "autoencoder": "train recipe=denoising_autoencoder data.path=homes.csv",
}


@pytest.fixture
def files(tmp_path, homes, draw):
    timm = pytest.importorskip("timm")
    homes.assign(note="a " + homes["colour"] + " house").to_csv(tmp_path / "homes.csv", index=False)
    months = pd.date_range("2001", periods=120, freq="MS")
    units = 50 + 9 * np.sin(np.arange(120) * np.pi / 6) + np.random.default_rng(0).normal(size=120)
    pd.DataFrame({"month": months, "units": units, "price": 100 - units / 2 + months.month}).to_csv(
        tmp_path / "sales.csv", index=False
    )
    draw()
    backbone, folder = timm.create_model("test_resnet"), tmp_path / "tiny"
    folder.mkdir()
    config = {"architecture": "test_resnet", "pretrained_cfg": backbone.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config | {"num_classes": 1000}))
    safetensors.torch.save_file(backbone.state_dict(), folder / "model.safetensors")


@pytest.mark.parametrize("case", COMMANDS)
def test_a_run_uses_the_gpu_and_saves_a_model_for_the_cpu(zoo, files, case):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = zoo(*COMMANDS[case].split(), "stages.train.epochs=2", "trainer=gpu", "out=run")
    assert result.code == 0, result.err
    assert torch.cuda.max_memory_allocated() > before
    assert all(
        weight.is_cpu and weight.isfinite().all() for weight in library.load("run").module.parameters()
    )
