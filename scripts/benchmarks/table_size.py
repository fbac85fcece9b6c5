"""The default commands on one thread, as a table of 20 columns grows. Memory is beyond the imports."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import command_cost, one_thread


def table(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(4)).add_prefix("x")
    frame[["a", "b", "c"]] = rng.choice(["red", "green", "blue", "grey"], (n_rows, 3))
    signal = np.sin(2 * frame["x0"]) + frame["x1"] * frame["x2"] + (frame["a"] == "red")
    return frame.assign(y=(signal + rng.normal(0, 0.3, n_rows)).round(4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[100_000, 1_000_000])
    one_thread()
    for n_rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            file, run = f"{folder}/table.csv", Path(folder, "run")
            table(n_rows).to_csv(file, index=False)
            commands = (
                ["train", f"data.path={file}", "data.target=y", f"out={run}"],
                ["predict", str(run), file],
            )
            for command in commands:
                seconds, megabytes = command_cost(*command)
                print(
                    f"{command[0]:8}{n_rows:10,} rows {seconds:6.0f} s {megabytes:6.0f} MB more",
                    flush=True,
                )


if __name__ == "__main__":
    main()
