"""Everything HTTP: metrics, probes, the API and the status page."""

from assay_proxy.web.server import serve_http

__all__ = ["serve_http"]
