"""The daemon behind `assay serve`. Nothing here is public API."""
