"""What `assay doctor` does: list the hardware, test it, and load it."""
