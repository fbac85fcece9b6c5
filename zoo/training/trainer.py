"""Lightning's Trainer, set up for quiet fits on data that is already in memory."""

import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.strategies import DDPStrategy

from zoo._utils.logs import errors_only
from zoo._utils.memory import keep_freed_memory
from zoo._utils.processes import environment, is_distributed, is_launched
from zoo.errors import ZooError, check_arguments
from zoo.settings import Stage
from zoo.training.batches import Batches
from zoo.training.resuming import AtomicCheckpointIO, ResumePoint
from zoo.training.trainer_objects import instantiate, make_callbacks, make_loggers

DEFAULTS = {
    "accelerator": "cpu",  # small networks run fastest there
    "devices": 1,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}
# The stage applies these itself: epochs set its schedule, and clipping must be per member.
STAGE_KEYS = {"max_epochs", "gradient_clip_val", "gradient_clip_algorithm"}
# These act on Lightning's validation loop, which is otherwise passed over for speed.
VALIDATION_KEYS = {
    "limit_val_batches",
    "val_check_interval",
    "check_val_every_n_epoch",
    "num_sanity_val_steps",
}


class _NoLogger(DummyLogger):
    """Stands in where a fit is not logged, since some callbacks demand a logger and write to its folder."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__()
        self.folder = folder

    @property
    def save_dir(self) -> str:
        return str(self.folder or ".")


class TrainerSettings:
    """The settings under `trainer`, checked before any training starts. Each fit gets a new Trainer."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        check_arguments("trainer", L.Trainer, settings)
        self.settings, self.is_distributed = settings, is_distributed(settings)
        callbacks = self._callbacks()
        self.stops_early = any(isinstance(callback, EarlyStopping) for callback in callbacks)
        self.monitors_loss = any(
            isinstance(callback, EarlyStopping | ModelCheckpoint) and callback.monitor
            for callback in callbacks
        )
        self.needs_validation_loop = bool(callbacks or VALIDATION_KEYS & settings.keys())
        self.is_mixed_float16 = str(settings.get("precision")) in ("16", "16-mixed") or any(
            isinstance(plugin, MixedPrecision) and plugin.scaler for plugin in self._plugins()
        )

    @property
    def may_use_bfloat16(self) -> bool:
        """Whether training is on a processor that multiplies in bfloat16, at no precision of the user's."""
        is_plain = not {"precision", "plugins"} & self.settings.keys()
        # A processor without these instructions imitates them, many times slower than float32.
        is_native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
        return is_plain and self.settings.get("accelerator", "cpu") == "cpu" and is_native

    def applied_to(self, stage: Stage) -> Stage:
        """Return the stage with the Trainer's spellings of the stage's own settings."""
        if "max_epochs" in self.settings:
            stage = replace(stage, epochs=self.settings["max_epochs"])
        if limit := self.settings.get("gradient_clip_val"):
            by_value = self.settings.get("gradient_clip_algorithm") == "value"
            stage = replace(stage, clip_value=limit) if by_value else replace(stage, clip_norm=limit)
        return stage

    def make(
        self,
        epochs: int,
        callbacks: Sequence[L.Callback],
        resume_point: ResumePoint,
        *,
        folder: Path | None,
        is_logged: bool,
        has_idle_weights: bool,
    ) -> L.Trainer:
        """Return a Trainer with the user's callbacks and these. What the user's write goes to `folder`."""
        given = {key: value for key, value in self.settings.items() if key not in STAGE_KEYS}
        users_callbacks = self._callbacks()
        loggers = make_loggers(given.pop("logger", True), folder, is_logged)
        given.pop("callbacks", None)
        given.pop("plugins", None)
        arguments = DEFAULTS | {"default_root_dir": folder} | instantiate("trainer", given)
        arguments |= {
            "max_epochs": epochs,
            "callbacks": [
                *callbacks,
                *users_callbacks,
                resume_point,
            ],  # last, to see whether any stops the fit
            "enable_checkpointing": True,
            "logger": loggers or (_NoLogger(folder) if users_callbacks else False),
            "plugins": [*self._plugins(), AtomicCheckpointIO()],
            "strategy": self._strategy(has_idle_weights),
        }
        try:
            trainer = L.Trainer(**arguments)
        except (MisconfigurationException, ValueError, TypeError) as error:
            raise ZooError(f"The settings under trainer do not work here: {error}") from error
        if trainer.strategy.root_device.type == "mps":
            raise ZooError(
                "Preprocessing needs float64, which Apple's GPU lacks. Set trainer.accelerator=cpu."
            )
        return trainer

    def _callbacks(self) -> list[L.Callback]:
        callbacks = make_callbacks(self.settings.get("callbacks"))
        saves = any(isinstance(callback, Checkpoint) for callback in callbacks)
        return (
            [*callbacks, ModelCheckpoint()]
            if self.settings.get("enable_checkpointing") and not saves
            else callbacks
        )

    def _plugins(self) -> list[object]:
        """Return the user's plugins, and a cluster environment so that Lightning detects none by itself.

        In a job of Slurm, LSF or MPI it would take the job's other tasks for processes of this fit.
        """
        plugins = instantiate("trainer.plugins", self.settings.get("plugins") or [])
        plugins = plugins if isinstance(plugins, list) else [plugins]
        if any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
            return plugins
        if is_launched() and self.is_distributed:
            return [*plugins, TorchElasticEnvironment()]
        alone = LightningEnvironment()
        if not is_launched():
            alone.set_global_rank(0)  # or, as a job's second task, it would write no logs
        return [*plugins, alone]

    def _strategy(self, has_idle_weights: bool) -> DDPStrategy | str:
        if self.settings.get("strategy", "auto") not in ("auto", "ddp"):
            raise ZooError("Several devices train by DDP alone. Leave out trainer.strategy.")
        if not self.is_distributed:
            return "auto"
        if not is_launched():
            raise ZooError(
                "Several devices need a process each. Use zoo train, or start your script with torchrun."
            )
        return DDPStrategy(find_unused_parameters=has_idle_weights, broadcast_buffers=False)


def fit(
    trainer: L.Trainer,
    task: L.LightningModule,
    train: Iterable[object],
    validation: Batches | None,
    resume: Path | None,
) -> None:
    """Run the fit, from the checkpoint `resume` if given. Ctrl-C and SIGTERM raise KeyboardInterrupt."""
    keep_freed_memory()
    handler = signal.getsignal(signal.SIGINT)
    trainer.precision_plugin.convert_module(task)  # or a checkpoint's float64 weights would be rounded
    try:
        # In a Slurm job of any other name, Lightning resumes from any hpc_ckpt_*.ckpt that it finds.
        with _repeatable_convolutions(), environment(SLURM_JOB_NAME="interactive"):
            trainer.fit(task, train, validation, ckpt_path=resume)
    except SystemExit:  # Lightning exits on Ctrl-C, and on SIGTERM as if all were well
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
    except (MisconfigurationException, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not str(error).startswith("Early stopping"):
            raise
        raise ZooError(f"The settings under trainer do not work here: {error}") from error
    if trainer.received_sigterm:  # during the last epoch's end
        raise KeyboardInterrupt


@contextmanager
def _repeatable_convolutions() -> Iterator[None]:
    """Keep a GPU from convolutions that add up in any order, unless `trainer.benchmark` asks for the fastest.

    `cudnn.flags` would reset every other flag too, and raises once a user has set `fp32_precision`.
    """
    cudnn = torch.backends.cudnn
    was_deterministic = cudnn.deterministic
    cudnn.deterministic = was_deterministic or not cudnn.benchmark
    try:
        yield
    finally:
        cudnn.deterministic = was_deterministic


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Lightning's banners, and its advice on data loaders and devices, which does not apply here."""
    with (
        errors_only("lightning.pytorch", "lightning.fabric"),
        # Lightning turns that check on for its forked workers. It reloads a library at each optimiser step.
        environment(PYTORCH_NVML_BASED_CUDA_CHECK="0"),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="lightning")
        warnings.filterwarnings("ignore", "Grad strides")  # DDP's, of an axis of length 1
        yield


class StepProgress(L.Callback):
    """Report the share of the fit that is done."""

    def __init__(self, report: Callable[[float], None], epochs: int, steps_per_epoch: int) -> None:
        self.report, self.epochs, self.steps_per_epoch = report, epochs, steps_per_epoch

    def on_train_batch_end(
        self, trainer: L.Trainer, task: L.LightningModule, outputs: object, batch: object, index: int
    ) -> None:
        self.report((trainer.current_epoch + (index + 1) / self.steps_per_epoch) / self.epochs)
