"""Starting a run's processes, one for each device of this machine."""

import logging
import os
import socket
import sys

from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.launcher import LaunchConfig, elastic_launch


def launch(arguments: list[str], count: int) -> None:
    """Run `zoo` with these arguments in `count` processes, as torchrun would. If one fails, all end."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // count)))
    for name in [name for name in logging.root.manager.loggerDict if name.startswith("torch.distributed")]:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    config = LaunchConfig(
        1,
        1,
        count,
        run_id="zoo",
        rdzv_backend="static",
        rdzv_endpoint=address,
        rdzv_configs={"rank": 0},
        max_restarts=0,
    )
    try:
        elastic_launch(config, sys.executable)("-m", "recipes", *arguments)
    except ChildFailedError:
        raise SystemExit(1) from None  # the process has said why
