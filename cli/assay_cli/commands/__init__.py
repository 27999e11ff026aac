"""One module for each command, which names it and holds it as `command`."""
