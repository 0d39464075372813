"""Finding plugins, and calling a problem's hooks."""

from funsearch.plugins.sources import refreshed

__all__ = ["refreshed"]
