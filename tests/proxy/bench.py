"""Measures the proxy at the scale of a large farm: `python -m tests.proxy.bench`."""

import asyncio
import json
import multiprocessing
import resource
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import uvloop

from assay_cli.bench_proxy.daemon import Daemon
from assay_cli.bench_proxy.fleet import connected
from assay_cli.bench_proxy.pool import running_pool
from tests.support.daemon import Served
from tests.support.wire import ANY_HASH, line

ROUND_TRIP = 0.05


def scrape_for_ever(daemon):
    while True:
        daemon.get("/metrics")
        time.sleep(5)


def time_replies(folder, miners=15_000, rate=3000, seconds=30):
    with running_pool() as pool:
        flags = ("--upstream", f"127.0.0.1:{pool.port}", "--difficulty", ANY_HASH)
        with Served(folder, *flags) as daemon, connected(daemon.port, miners) as fleet:
            scraper = multiprocessing.Process(target=scrape_for_ever, args=[daemon], daemon=True)
            scraper.start()
            fleet.pace(miners / rate, rate)
            delays = sorted(fleet.pace(seconds, rate)[0])
            scraper.kill()
    p50, p99, p999 = (delays[int(len(delays) * part)] * 1e3 for part in (0.5, 0.99, 0.999))
    print(f"{miners} miners, {rate} shares a second, a scrape every 5 s: ", end="")
    print(f"replies p50 {p50:.2f} ms, p99 {p99:.2f} ms, p99.9 {p999:.1f} ms")


class FarPool:
    """Has room for one miner on each connection, and takes a round trip over everything."""

    def __init__(self, mark):
        self.mark, self.writers, self.opening, self.most_opening = mark, set(), 0, 0

    async def start(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", backlog=4096)
        self.url = f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        return self

    def stop(self):
        self.server.close()
        for writer in self.writers:
            writer.transport.abort()

    async def _serve(self, reader, writer):
        with suppress(ConnectionError):
            await self._converse(reader, writer)

    async def _converse(self, reader, writer):
        self.writers.add(writer)
        extranonce1 = f"{len(self.writers):08x}"
        self.opening += 1
        self.most_opening = max(self.most_opening, self.opening)
        await asyncio.sleep(ROUND_TRIP)
        async for text in reader:
            request = json.loads(text)
            if request["method"] == "mining.subscribe":
                data = line(id=request["id"], result=[[], extranonce1, 2])
            else:
                data = line(id=request["id"], result=True)
            if request["method"] == "mining.authorize":
                job = [
                    "1",
                    self.mark * 32,
                    "00",
                    "00",
                    [],
                    "20000000",
                    "17034219",
                    "65000000",
                    True,
                ]
                data += line(method="mining.set_difficulty", params=[1024])
                data += line(method="mining.notify", params=job)
            asyncio.get_running_loop().call_later(ROUND_TRIP, self._send, writer, data)

    def _send(self, writer, data):
        self.opening -= b",2]" in data  # This is the reply to the subscribe.
        if not writer.is_closing():
            writer.write(data)


async def mine(port, name, working):
    """Like most firmware, it must reconnect to take another extranonce1."""
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(line(id=1, method="mining.subscribe", params=[]))
        writer.write(line(id=2, method="mining.authorize", params=[name, "x"]))
        async for text in reader:
            if (message := json.loads(text)).get("method") == "mining.notify":
                working.setdefault(message["params"][1][:2], set()).add(name)
        writer.close()


async def time_seating(folder, unsplit, miners=5000):
    main, backup = await FarPool("aa").start(), await FarPool("bb").start()
    config = f"unsplit = {str(unsplit).lower()}\nlimits.upstream_connections = {miners}"
    daemon = await asyncio.to_thread(Served, folder, pools=[main, backup], config=config)
    process, working = Daemon(daemon.process.pid, daemon.port), {}
    tasks = [asyncio.create_task(mine(daemon.port, f"rig{n}", working)) for n in range(miners)]
    try:
        for what, pool in (("at the start", main), ("after a failover", backup)):
            began, cpu = time.monotonic(), process.cpu_seconds()
            async with asyncio.timeout(120):
                while len(working.get(pool.mark, ())) < miners:
                    await asyncio.sleep(0.05)
            print(
                f"{miners} miners, {'unsplit' if unsplit else 'a 2-byte extranonce2'}, {what}: "
                f"{time.monotonic() - began:.1f} s, {process.cpu_seconds() - cpu:.1f} CPU-s, "
                f"{pool.most_opening} opening at once"
            )
            pool.stop()
    finally:
        daemon.process.kill()
        for task in tasks:
            task.cancel()


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as scratch:
        time_replies(Path(scratch, "replies"))
        for unsplit in (False, True):
            uvloop.run(time_seating(Path(scratch, f"seating-{unsplit}"), unsplit))
