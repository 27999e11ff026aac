"""Shows a miner at work: a live table on a terminal, plain lines anywhere else."""

import asyncio
from collections import deque
from contextlib import suppress
from time import monotonic, strftime
from typing import NoReturn

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from assay_kernels.compilations import compiled_programs
from assay_miner.counters import Counters
from assay_miner.miner import Miner

# Rates are averaged over this many seconds, which is also the time between plain status lines.
WINDOW_SECONDS = 10
# The time between lines of progress, while the devices are not yet ready.
PROGRESS_SECONDS = 3


def hashrate(per_second: float) -> str:
    for prefix in ("", "k", "M", "G"):
        if per_second < 1000:
            return f"{per_second:.1f} {prefix}H/s"
        per_second /= 1000
    return f"{per_second:.1f} TH/s"


def share_counts(counters: Counters) -> str:
    errors = sum(device.errors for device in counters.devices)
    return (
        f"{counters.accepted} accepted, {counters.rejected} rejected, "
        f"{counters.discarded} discarded, {counters.unanswered} unanswered, {errors} device errors"
    )


class _Console(Console):
    def __init__(self, reader_left: asyncio.Event) -> None:
        super().__init__()
        self._reader_left = reader_left

    def on_broken_pipe(self) -> None:
        """Rich would exit from wherever it was printing, with shares still unanswered."""
        with suppress(SystemExit):
            super().on_broken_pipe()
        self._reader_left.set()


class Display:
    def __init__(self) -> None:
        self.reader_left = asyncio.Event()
        """Set when the output is a pipe that has been closed."""
        self._console = _Console(self.reader_left)
        self._started: float | None = None
        self._samples: deque[tuple[float, dict[str, int]]] = deque(maxlen=WINDOW_SECONDS + 1)

    def say(self, text: str) -> None:
        self._console.print(Text(f"{strftime('%Y-%m-%d %H:%M:%S')} {text}"), soft_wrap=True)

    async def follow(self, miner: Miner) -> NoReturn:
        await self._follow_preparation(miner)
        self._started = monotonic()
        self._sample(miner)
        devices = ", ".join(device.device for device in miner.counters.devices)
        self.say(f"ready to mine {miner.settings.algorithm.name} on {devices}")
        if self._console.is_interactive:
            with Live(console=self._console, auto_refresh=False, transient=True) as live:
                while True:
                    await asyncio.sleep(1)
                    live.update(self._table(miner, self._sample(miner)), refresh=True)
        while True:
            await asyncio.sleep(WINDOW_SECONDS)
            rate = hashrate(sum(self._sample(miner).values()))
            self._samples.popleft()
            self.say(f"{rate}, {share_counts(miner.counters)}, {_whereabouts(miner)}")

    def sum_up(self, counters: Counters) -> None:
        if self._started is not None:
            seconds = monotonic() - self._started
            rate = hashrate(counters.hashes / seconds)
            self.say(f"stopped after {seconds:.1f} s: {rate}, {share_counts(counters)}")
        if counters.last_reject:
            self.say(f"last reject: {counters.last_reject}")

    async def _follow_preparation(self, miner: Miner) -> None:
        """A quick start says nothing."""
        start, hint = monotonic(), " (a first run may take a minute; later ones use the cache)"
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(miner.ready.wait(), PROGRESS_SECONDS)
                return
            count = compiled_programs()
            compiled = f", {count} kernel{'s' * (count > 1)} compiled" if count else ""
            name = miner.settings.algorithm.name
            self.say(f"preparing to mine {name}: {monotonic() - start:.0f} s{compiled}{hint}")
            hint = ""

    def _sample(self, miner: Miner) -> dict[str, float]:
        """Each device's hashes a second since the oldest sample."""
        now, hashes = (
            monotonic(),
            {counters.device: counters.hashes for counters in miner.counters.devices},
        )
        then, before = self._samples[0] if self._samples else (now - 1, hashes)
        self._samples.append((now, hashes))
        return {name: (hashes[name] - before[name]) / (now - then) for name in hashes}

    def _table(self, miner: Miner, rates: dict[str, float]) -> Group:
        table = Table("Device")
        for heading in ("Hashrate", "Finds", "Errors"):
            table.add_column(heading, justify="right")
        for counters in miner.counters.devices:
            rate = hashrate(rates[counters.device])
            table.add_row(
                Text(counters.device), rate, f"{counters.solutions:,}", f"{counters.errors:,}"
            )
        return Group(table, Text(_whereabouts(miner)), Text(share_counts(miner.counters)))


def _whereabouts(miner: Miner) -> str:
    active = miner.pools.active
    if not (active and active.work):
        return "waiting for a pool"
    return f"difficulty {active.work.difficulty:g} on {active.pool.address}"
