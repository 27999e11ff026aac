"""The miner behind `assay mine`. Nothing here is public API."""
