"""A pool's page for its miners. It has no controls, and never lists addresses."""

from assay_proxy.web.public.server import serve_public

__all__ = ["serve_public"]
