def read_submit(line: bytes, pattern: bytes, /) -> tuple[bytes, bytes] | None:
    """The request's id as JSON, and the share's row, or None if the line does not fit the pattern.

    The line must end with its newline. No line fits the empty pattern.
    """
