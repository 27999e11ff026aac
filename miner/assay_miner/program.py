"""The miner as a program: it shows its progress, and stops at a signal or when its time is up."""

import asyncio
import signal
from contextlib import suppress

from assay_miner.display import Display
from assay_miner.miner import Miner

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


async def run_until_stopped(miner: Miner, display: Display, seconds: float | None) -> bool:
    """False if the time ran out before any pool gave work. `seconds` leaves out the tuning."""
    loop = asyncio.get_running_loop()
    mining = asyncio.create_task(miner.run())
    signalled = False

    def stop() -> None:
        nonlocal signalled
        signalled = True
        clock.cancel()
        mining.cancel()
        # A second signal ends the process at once, should a device never return.
        for number in _SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    async def count_down() -> None:
        await miner.ready.wait()
        await asyncio.wait([mining], timeout=seconds)
        mining.cancel()

    for number in _SIGNALS:
        loop.add_signal_handler(number, stop)
    clock, showing = asyncio.create_task(count_down()), asyncio.create_task(display.follow(miner))
    with suppress(asyncio.CancelledError):
        await mining
    clock.cancel()
    showing.cancel()
    await asyncio.wait([clock, showing])
    display.sum_up(miner.counters)
    return miner.has_worked or signalled
