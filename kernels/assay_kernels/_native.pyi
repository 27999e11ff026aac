"""The CPU's kernels. A call that is `slow` releases the GIL, and so does every scan."""

class Handle: ...

def instruction_sets() -> list[str]:
    """Those that this processor has, poorest first."""

def find(kernel: str, instruction_set: int, /) -> Handle | None: ...
def absorb(job: bytes, /) -> bytes:
    """The packed job with its midstate filled in."""

def hash(
    handle: Handle, variant: int, links: bytes, headers: bytes, slow: bool, /
) -> list[bytes]: ...
def hash_shares(handle: Handle, job: bytes, rows: bytes, slow: bool, /) -> list[bytes]: ...
def hash_several(
    handle: Handle, jobs: tuple[tuple[bytes, bytes], ...], slow: bool, /
) -> list[bytes]:
    """For pairs of a job and its rows, all of one algorithm."""

def build_headers(handle: Handle, jobs: tuple[tuple[bytes, bytes], ...], slow: bool, /) -> bytes:
    """Those that `hash_several` would hash. Any handle of the instruction set will do."""

def split_digests(
    digests: bytes | bytearray, reverse: bool, witness_size: int = 0, /
) -> list[bytes]:
    """Each digest with the witness that follows it, which is never reversed."""

def scan(
    handle: Handle,
    variant: int,
    links: bytes,
    header: bytes,
    first: int,
    count: int,
    top: int,
    exhaustive: bool,
    /,
) -> tuple[list[int], int]:
    """The nonces whose value's top 32 bits are at most `top`, and the count of those abandoned."""
