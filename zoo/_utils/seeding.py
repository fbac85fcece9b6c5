"""Random numbers that depend on a seed alone, and leave the caller's own stream as it was."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int = 0, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's random numbers inside a `with` block, and restore their earlier state after it.

    The CPU's generator is always seeded, and so is that of `device` if it is a GPU.
    """
    gpus = [device] if device and device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed every GPU too
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield
