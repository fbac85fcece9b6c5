"""Starting a run or a sweep through Hydra, so that its launchers, sweepers and callbacks work.

Hydra composes only its own settings here. Those of each run come from `zoo.config`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.errors import MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from recipes.command import Command
from recipes.console import plain_errors
from recipes.devices import same_imports
from zoo._utils.config_files import ConfigFiles
from zoo._utils.config_layers import FileSource, parse_overrides
from zoo.config import compose
from zoo.config.loading import values_for
from zoo.config.request import Request, explained
from zoo.config.schema import escaped
from zoo.errors import ZooError
from zoo.settings import Settings

LAUNCHERS = {"joblib": "hydra-joblib-launcher", "submitit": "hydra-submitit-launcher"}


class HydraLoader(ConfigLoaderImpl):
    """Gives Hydra the `hydra` section of the files and the command, and passes all other overrides on."""

    def __init__(self, command: Command, sweep_folder: Path | None = None) -> None:
        version.setbase("1.3")
        super().__init__(create_config_search_path(None))
        arguments = command.parsed()
        self.common_words, self.sweep_folder = arguments.without_sweep, sweep_folder
        with explained(ConfigFiles()):
            parsed = parse_overrides(arguments.overrides)
        unswept = [str(override.input_line) for override in parsed if not override.is_sweep_override()]
        self.request = Request.from_words([*self.common_words, *unswept])
        self.repository.sources.insert(1, FileSource(self.request.files, for_hydra=True))

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        for_hydra = [word for word in overrides if word.lstrip("+~").startswith(("hydra.", "hydra/"))]
        for_run = [word for word in overrides if word not in for_hydra]
        if run_mode == RunMode.RUN:  # a sweeper asks for every job first, so a mistake stops it at once
            values_for(Request.from_words([*self.common_words, *for_run]))
        try:
            words = [*self.request.group_overrides(), *for_hydra]
            config = super().load_configuration(config_name, words, run_mode, from_shell)
        except MissingConfigException as error:
            launcher = str(error.missing_cfg_file).removeprefix("hydra/launcher/").partition("_")[0]
            if launcher in LAUNCHERS:
                raise ZooError(
                    f"That launcher is not installed: pip install {LAUNCHERS[launcher]}"
                ) from error
            raise
        config.hydra.overrides.task = for_run
        if self.sweep_folder:
            config.hydra.sweep.dir = escaped(str(self.sweep_folder.resolve()))
        return config


def launch(
    command: Command, run: Callable[[Settings, HydraConf], object], sweep_folder: Path | None = None
) -> None:
    """Let Hydra call `run` once or, given the folder of a sweep, for each of its jobs."""
    loader = HydraLoader(command, sweep_folder)
    common_words = loader.common_words

    def task(_: DictConfig) -> object:
        with plain_errors():  # here too, or Hydra would add a line of its own
            command.import_user_code()
            launched = HydraConfig.get()
            return run(compose([*common_words, *task_overrides(launched)]), launched)

    hydra, overrides = Hydra("zoo", loader), command.parsed().overrides
    with explained(loader.request.files):
        if sweep_folder:
            with same_imports():  # for the jobs of a launcher
                hydra.multirun("config", task, [*overrides, "hydra.mode=MULTIRUN"])
        else:
            hydra.run("config", task, [*overrides, "hydra.mode=RUN"])


def task_overrides(launched: HydraConf) -> list[str]:
    """Return the overrides of one run as they were written, with any `${interpolation}` left for later."""
    return cast(list[str], OmegaConf.to_container(launched.overrides.task, resolve=False))
