"""The pools' side: sources of work, and the connections to them."""
