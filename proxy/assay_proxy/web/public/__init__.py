"""A pool's page for its miners. It has no controls, and never lists addresses."""

from assay_proxy.web.public.answers import Daemon
from assay_proxy.web.public.server import serve_public

__all__ = ["Daemon", "serve_public"]
