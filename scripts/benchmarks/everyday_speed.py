"""Everyday commands as whole processes, on one thread and on two. It needs an idle machine.

With --release, an installed earlier version runs them too, on models of its own. Each time is the least wall
time of the repeats.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from table_size import table
from timing import process_seconds
from workloads import images

from zoo.data.named_tables import BUNDLED

COMMANDS = {
    "boston": "train recipe=boston",
    "abalone": "train recipe=abalone",
    "ldeaths": "train recipe=ldeaths",
    "series": "train recipe=series data.path={bundled}/nottem.csv data.target=temperature",
    "digits": "train recipe=digits",
    "rbm": "train recipe=rbm data.name=boston",
    "autoencoder": "train recipe=autoencoder data.name=boston",
    "predict": "predict {models}/boston {bundled}/boston.csv -o out.csv",
    "forecast": "forecast {models}/ldeaths -o out.csv",
    "images": "predict lenet5-mnist {files}/data -o out.csv",
    "million": "predict {models}/long {files}/million.csv -o out.csv",
}
MODELS = {
    "predict": "train recipe=boston out={models}/boston",
    "forecast": "train recipe=ldeaths out={models}/ldeaths",
    "million": "train data.path={files}/long.csv data.target=y eval.holdout=0.2 out={models}/long",
}


def write_inputs(name: str, folder: Path) -> None:
    if name == "images":
        images(10).write(folder)
    elif name == "million":
        frame = table(1_000_000)
        frame.to_csv(folder / "million.csv", index=False)
        frame[:10_000].to_csv(folder / "long.csv", index=False)


def zoo_seconds(command: str, python: str, threads: int, files: Path) -> float:
    models = files / ("ours" if python == sys.executable else "release")
    words = [word.format(bundled=BUNDLED, files=files, models=models) for word in command.split()]
    return process_seconds("-m", "recipes", *words, python=python, threads=threads).wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=list(COMMANDS), help=", ".join(COMMANDS))
    parser.add_argument("--release", metavar="PYTHON", help="the interpreter that has the earlier version")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    contenders = {"one thread": (sys.executable, 1), "two threads": (sys.executable, 2)}
    contenders |= {"release": (options.release, 1)} if options.release else {}
    for name in options.commands:
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(name, files := Path(folder))
            for python in {python for python, _ in contenders.values()} if name in MODELS else ():
                zoo_seconds(MODELS[name], python, 1, files)
            rounds = [
                [zoo_seconds(COMMANDS[name], *contender, files) for contender in contenders.values()]
                for _ in range(options.repeats)
            ]
        least = dict(zip(contenders, map(min, zip(*rounds, strict=True)), strict=True))
        print(
            f"{name:12}",
            *(f"{who} {seconds:5.1f} s" for who, seconds in least.items()),
            sep="   ",
            flush=True,
        )


if __name__ == "__main__":
    main()
