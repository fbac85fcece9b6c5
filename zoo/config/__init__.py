"""The one loader of settings, for Python and the terminal. See docs/recipes.md."""

from zoo.config.loading import compose, load_settings
from zoo.config.saving import from_yaml, to_yaml

__all__ = ["compose", "from_yaml", "load_settings", "to_yaml"]
