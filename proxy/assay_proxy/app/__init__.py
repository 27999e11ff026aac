"""The process, and the wiring of all the parts below."""
