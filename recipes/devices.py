"""A run on several devices: starting a process for each, and the part that all but the first play."""

import logging
import os
import socket
import sys
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from zoo._utils.processes import environment, is_distributed, is_launched, is_rank_zero, local_processes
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

        problem = pose(settings)
        with problem.dataset.threads():
            pipeline.fit_all(problem, RunContext(folder=folder))
    return not is_rank_zero()


def same_imports() -> AbstractContextManager[None]:
    """Make the Python processes that the block starts import from where this one does.

    `python -m` would look in the working folder first, and take a user's `recipes.py` for ours.
    """
    return environment(PYTHONSAFEPATH="1", PYTHONPATH=os.pathsep.join(filter(None, sys.path)))


def _launch(words: list[str], count: int) -> None:
    """Start `count` processes of `zoo` with these words, and torchrun's variables. If one fails, all end.

    They connect by themselves, since torchrun's own server needs libuv, which torch lacks on Windows.
    """
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs, SignalException, start_processes

    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    shared |= {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // count)))
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("torch.distributed")]:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with same_imports(), tempfile.TemporaryDirectory() as logs:
        processes = start_processes(
            "zoo",
            sys.executable,
            args=dict.fromkeys(range(count), ("-u", "-m", "recipes", *words)),
            envs={rank: shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(count)},
            logs_specs=DefaultLogsSpecs(logs),
        )
        # Either way, the first process has said what happened.
        try:
            result = processes.wait(period=0.1)
        except SignalException as interruption:
            processes.close(interruption.sigval)
            raise SystemExit(130) from None
    if result is None or result.is_failed():
        raise SystemExit(1)
