"""Runs `zoo` commands in forked processes, which signal themselves at a given step.

The argument is a JSON list of [steps, signal's name, arguments]. The exit codes are printed as JSON.
"""

import json
import os
import signal
import sys

import torch

import recipes.results  # noqa: F401
from recipes import cli
from zoo.training import resuming
from zoo.training.trainer import StepProgress


def run(steps, name, arguments):
    left = iter(range(steps, -(10**9), -1))

    def count(*_):
        if next(left) == 1:
            os.kill(os.getpid(), getattr(signal, name))

    StepProgress.on_train_batch_end, resuming.SAVE_EVERY, sys.argv = count, 0, ["zoo", *arguments]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    cli.main()


torch.set_num_threads(1)
torch.optim.SGD([torch.zeros(1)])  # it imports much more
codes = []
for job in json.loads(sys.argv[1]):
    if not (child := os.fork()):
        run(*job)
        sys.stdout.flush()
        os._exit(0)
    codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(json.dumps(codes))
