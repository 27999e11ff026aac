"""Work from a coin node's getblocktemplate, which makes Assay the pool itself."""

from assay_proxy.upstream.node.source import NodeSource

__all__ = ["NodeSource"]
