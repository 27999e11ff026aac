"""Proves that the installed version can start, before anything is entrusted to it."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from assay_proxy.app.upgrade import handover
from assay_proxy.app.upgrade.handover import Handover
from assay_proxy.config import ConfigError
from assay_stratum.text import printable

# Its kernels may have to be compiled for a GPU.
TRIAL_SECONDS = 300
LONGEST_CAUSE = 500


def own_command() -> list[str]:
    """A script is run anew, since the link that leads to it may now lead to another Python."""
    is_script = sys.orig_argv[1:] == sys.argv and os.access(sys.argv[0], os.X_OK)
    if is_script:
        return [str(Path(sys.argv[0]).absolute()), *sys.argv[1:]]
    return [sys.executable, *sys.orig_argv[1:]]


async def try_out(outline: Handover) -> None:
    """Runs `assay serve --check`, which is told what it would take over. Raises `ConfigError`."""
    descriptor = handover.write(outline)
    try:
        process = await asyncio.create_subprocess_exec(
            *own_command(),
            "--check",
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            pass_fds=[descriptor],
            env={**os.environ, handover.VARIABLE: str(descriptor)},
        )
    except OSError as error:
        raise ConfigError(f"cannot run {own_command()[0]}: {error}") from None
    finally:
        os.close(descriptor)
    try:
        _, words = await asyncio.wait_for(process.communicate(), TRIAL_SECONDS)
    except TimeoutError:
        raise ConfigError(f"its check took over {TRIAL_SECONDS} s") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        *_, last = words.decode(errors="replace").strip().splitlines() or [""]
        raise ConfigError(printable(last, LONGEST_CAUSE) or f"exit status {process.returncode}")
