"""A run on several devices: starting a process for each, and the part that all but the first play."""

import logging
import os
import socket
import sys
from pathlib import Path

from zoo._utils.processes import is_distributed, is_launched, is_rank_zero, local_processes
from zoo.errors import ZooError
from zoo.settings import Settings


def is_delegated(settings: Settings, words: list[str], folder: Path | None = None) -> bool:
    """If another process is to lead the run, do this one's part until the run has ended, and say so.

    That part is to start the processes, by `zoo` with these `words`, or to help the first one train.
    The `folder` is that of a run that is resumed.
    """
    if is_distributed(settings.trainer) != is_launched():
        if is_launched() or settings.trainer.get("num_nodes", 1) != 1:
            raise ZooError(
                "On several machines, start each with torchrun, and give its --nnodes and --nproc-per-node "
                "as trainer.num_nodes and trainer.devices too."
            )
        _launch(words, local_processes(settings.trainer))
        return True
    if not is_rank_zero():
        from zoo import pipeline
        from zoo.prepare import pose
        from zoo.training.context import RunContext

        pipeline.fit_all(pose(settings), RunContext(folder=folder))
    return not is_rank_zero()


def _launch(words: list[str], count: int) -> None:
    """Start `count` processes of `zoo` with these words, as torchrun would. If one fails, all end."""
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher import LaunchConfig, elastic_launch

    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // count)))
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("torch.distributed")]:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=count,
        run_id="zoo",
        rdzv_backend="static",
        rdzv_endpoint=address,
        rdzv_configs={"rank": 0},
        max_restarts=0,
    )
    # Either way, the first process has said what happened.
    try:
        elastic_launch(config, sys.executable)("-m", "recipes", *words)
    except ChildFailedError:
        raise SystemExit(1) from None
    except SignalException:
        raise SystemExit(130) from None
