"""What surrounds a run without changing its result: progress, checkpoint paths and caches."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

Progress = Callable[[str, float], None]  # takes what is being done, and the share of the run that is over
BaselineCache = dict[Hashable, list[dict[str, Any]]]  # holds models of whatever kind the runs fit


@dataclass(frozen=True)
class RunContext:
    """The surroundings of a run, or of one part of it.

    Args:
        progress: It is told how far the run has come.
        folder: It gets the logs and checkpoints, and training goes on from the checkpoints that it holds.
        keeps_checkpoints: Without them, the folder gets the logs alone.
        baseline_cache: Runs that are given the same one share their fitted baselines, as a sweep's do.
    """

    progress: Progress = lambda activity, done: None
    folder: Path | None = None
    keeps_checkpoints: bool = True
    baseline_cache: BaselineCache | None = None
    activity: str = "Training"
    span: tuple[float, float] = (0.0, 1.0)  # of the whole run, that this part takes up
    names: tuple[str, ...] = ()  # of the parts that lead to this one, such as a stage and a layer

    def report(self, done: float) -> None:
        """Say what share of this part is done."""
        self.progress(self.activity, self._within(done))

    def part(self, start: float, end: float, *, name: object = None, activity: str | None = None) -> Self:
        """Return the context of the work between two shares of this part. A `name` sets its files apart."""
        return replace(
            self,
            activity=activity or self.activity,
            span=(self._within(start), self._within(end)),
            names=self.names if name is None else (*self.names, str(name)),
        )

    @property
    def checkpoint(self) -> Path | None:
        if not self.keeps_checkpoints:
            return None
        return self.folder and self.folder / "checkpoints" / f"{'-'.join(self.names)}.ckpt"

    @property
    def logs(self) -> Path | None:
        return self.folder and self.folder / "logs" / "-".join(self.names)

    def _within(self, share: float) -> float:
        start, end = self.span
        return start + (end - start) * share
