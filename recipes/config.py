"""`compose`, under the name that the manual has given it. The loader itself is `zoo.config`."""

from zoo.config import compose

__all__ = ["compose"]
