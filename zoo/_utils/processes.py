"""Training on several devices: a process each. All run the same pipeline, and share its steps."""

import os
from collections.abc import Mapping
from typing import Any


def is_launched() -> bool:
    """Whether this process is one of several that torchrun, or `zoo train` itself, has started."""
    return "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_first() -> bool:
    """Whether it is the one that prints and writes."""
    return not is_launched() or os.environ.get("RANK") == "0"


def local_processes(trainer: Mapping[str, Any]) -> int:
    """How many Lightning's `devices` asks for on this machine."""
    devices = trainer.get("devices", 1)
    if devices in ("auto", -1, "-1"):
        import torch

        return 1 if trainer.get("accelerator", "cpu") == "cpu" else max(1, torch.cuda.device_count())
    if isinstance(devices, str):
        return int(devices) if devices.isdigit() else len(devices.strip(",").split(","))
    return devices if isinstance(devices, int) else len(devices)


def is_distributed(trainer: Mapping[str, Any]) -> bool:
    return local_processes(trainer) > 1 or trainer.get("num_nodes", 1) != 1
