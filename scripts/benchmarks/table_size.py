"""The default commands on one thread, on Adult and on a table of 20 columns. Memory is beyond the imports.

`zoo train` fits six models and their baselines. With --peers, CatBoost and LightGBM are fitted once instead,
on four fifths of the rows, and scored on the rest.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import peer_loss, protocol_folds
from timing import command_cost, one_thread

from zoo.data.named_tables import adult


def table(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(4)).add_prefix("x")
    frame[["a", "b", "c"]] = rng.choice(["red", "green", "blue", "grey"], (n_rows, 3))
    signal = np.sin(2 * frame["x0"]) + frame["x1"] * frame["x2"] + (frame["a"] == "red")
    return frame.assign(y=(signal + rng.normal(0, 0.3, n_rows)).round(4))


def run_commands(frame: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, run = f"{folder}/table.csv", Path(folder, "run")
        frame.to_csv(file, index=False)
        train = ["train", f"data.path={file}", "data.target=y", f"out={run}"]
        for command in (train, ["predict", str(run), file]):
            seconds, megabytes = command_cost(*command)
            print(f"  zoo {command[0]:8}{seconds:6.0f} s {megabytes:6.0f} MB more", flush=True)
        scores = json.loads((run / "metrics.json").read_text())["scores"]["model"]
        print(f"  loss {(scores.get('log_loss') or scores['rmse'])['value']:.4f}")


def run_peers(frame: pd.DataFrame) -> None:
    is_classes = frame["y"].nunique() == 2
    y = pd.factorize(frame["y"])[0] if is_classes else frame["y"].to_numpy()
    for peer in ("LightGBM", "CatBoost"):
        start = time.process_time()
        loss = peer_loss(peer, frame.drop(columns="y"), y, is_classes, protocol_folds(len(y)), n_scored=1)
        print(f"  {peer:12}{time.process_time() - start:6.1f} s, loss {loss:.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["adult", "1000000"], help="adult, or a number of rows")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    one_thread()
    for name in options.tables:
        print(name)
        frame = adult().rename(columns={"income": "y"}) if name == "adult" else table(int(name))
        (run_peers if options.peers else run_commands)(frame)


if __name__ == "__main__":
    main()
