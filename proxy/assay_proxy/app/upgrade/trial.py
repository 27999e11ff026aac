"""Proves that the installed version can start, before anything is entrusted to it."""

import asyncio

import msgspec

from assay_proxy.app.upgrade.state import Handover
from assay_proxy.config import ConfigError
from assay_proxy.world import World
from assay_stratum.text import printable

# Its kernels may have to be compiled for a GPU.
TRIAL_SECONDS = 300
LONGEST_CAUSE = 500


async def try_out(world: World, outline: Handover) -> None:
    """Runs `assay serve --check`, which is told what it would take over. Raises `ConfigError`."""
    command = [*world.processes.own_command(), "--check"]
    try:
        async with asyncio.timeout(TRIAL_SECONDS):
            status, words = await world.processes.run(command, msgspec.msgpack.encode(outline))
    except TimeoutError:
        raise ConfigError(f"its check took over {TRIAL_SECONDS} s") from None
    except OSError as error:
        raise ConfigError(f"cannot run {command[0]}: {error}") from None
    if status:
        *_, last = words.decode(errors="replace").strip().splitlines() or [""]
        raise ConfigError(printable(last, LONGEST_CAUSE) or f"exit status {status}")
