"""Questions about training on several devices.

Each device has a process of its own. All processes run the same pipeline, and share the training steps.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


def is_launched() -> bool:
    """Return whether this process is one of several that torchrun, or `zoo train` itself, has started."""
    return "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_rank_zero() -> bool:
    """Return whether this process has rank 0 or runs alone. Only that process prints and writes files."""
    return not is_launched() or os.environ.get("RANK") == "0"


def local_processes(trainer: Mapping[str, Any]) -> int:
    """Return how many processes the `devices` argument of Lightning's Trainer asks for on this machine."""
    devices = trainer.get("devices", 1)
    if devices in ("auto", -1, "-1"):
        import torch

        return 1 if trainer.get("accelerator", "cpu") == "cpu" else max(1, torch.cuda.device_count())
    if isinstance(devices, str):
        return int(devices) if devices.isdigit() else len(devices.strip(",").split(","))
    return devices if isinstance(devices, int) else len(devices)


def is_distributed(trainer: Mapping[str, Any]) -> bool:
    """Return whether these arguments of Lightning's Trainer ask for several devices or machines."""
    return local_processes(trainer) > 1 or trainer.get("num_nodes", 1) != 1


def wait_for_all_processes() -> None:
    """Return once each of the launched processes has called this too."""
    from torch import distributed

    if distributed.is_initialized():
        distributed.barrier()
    else:  # no fit has connected them, as when a resumed run had only its report left to write
        distributed.init_process_group("gloo")
        distributed.barrier()
        distributed.destroy_process_group()


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables within the block, also for the processes that it starts."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
