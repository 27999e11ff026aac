"""What the miner shows before it mines."""

import asyncio
import re
import threading

from assay_kernels import compilations, cpu_device
from assay_miner import display
from tests.miner.running import EASY, mining, until
from tests.support.pool import Pool


class SlowDevice:
    """It compiles one kernel each time that it is allowed to, and is ready after two."""

    name = "slow"

    def __init__(self):
        self.allowed = threading.Semaphore(0)

    def scanner(self, algorithm):
        for _ in range(2):
            self.allowed.acquire(timeout=60)
            compilations.note_compiled()
        self.allowed.acquire(timeout=60)
        return cpu_device().scanner(algorithm)


async def test_a_slow_start_shows_its_progress(monkeypatch):
    monkeypatch.setattr(display, "PROGRESS_SECONDS", 0.01)
    monkeypatch.setattr(compilations, "_count", 0)
    device, shown, lines = SlowDevice(), display.Display(), []
    shown.say = lines.append
    with Pool(EASY) as pool:
        async with mining(pool, devices=[device]) as miner:
            following = asyncio.create_task(shown.follow(miner))
            for ending in (" s", ", 1 kernel compiled", ", 2 kernels compiled"):
                await until(lambda ending=ending: lines and lines[-1].endswith(ending))
                device.allowed.release()
            await until(lambda: "ready to mine sha256d on slow" in lines)
            following.cancel()
    assert re.fullmatch(r"preparing to mine sha256d: \d+ s \(a first run .*\)", lines[0])
    assert not any("first run" in line for line in lines[1:])
