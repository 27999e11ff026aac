"""The daemon's settings and how they are read. Nothing here imports the rest of the proxy."""

from assay_proxy.config.loading import ConfigError, check_reloadable, load

__all__ = ["ConfigError", "check_reloadable", "load"]
