"""Records conversations with SRI's programs anew: `python -m tests.stratum.v2.record`."""

import json
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from tests.proxy.node.test_real_merge import cpuminer
from tests.stratum.v2.roles import Mining, Serving
from tests.support.sri import sri_miner, sri_pool, sri_translator
from tests.support.vectors import VECTORS


def converse(sock, role):
    now = int(time.time())
    it, turns, data = role(now), [], b""
    sock.settimeout(60)
    while True:
        sock.sendall(reply := it.reply(data))
        turns.append({"theirs": data.hex(), "ours": reply.hex()})
        if it.is_done:
            return {"time": now, "turns": turns}
        data = sock.recv(65536)
        assert data, "the peer hung up"


def record(folder):
    with sri_pool(folder) as pool, socket.create_connection(("127.0.0.1", pool.port)) as sock:
        yield "pool", converse(sock, Mining)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        sri_miner(folder, server.getsockname()[1]),
    ):
        yield "miner", converse(server.accept()[0], Serving)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        ExitStack() as stack,
        ThreadPoolExecutor() as threads,
    ):
        # The translator takes no miner until it has been answered.
        talk = threads.submit(lambda: converse(server.accept()[0], Serving))
        translator = stack.enter_context(
            sri_translator(folder, server.getsockname()[1], aggregate=False)
        )
        url = f"stratum+tcp://127.0.0.1:{translator.port}"
        stack.enter_context(cpuminer(SimpleNamespace(url=url), "rig"))
        yield "translator", talk.result()


if __name__ == "__main__":
    about = "Recorded with pool_sv2 0.7.0, mining_device 0.6.0, and translator_sv2 0.6.0."
    with tempfile.TemporaryDirectory() as scratch:
        recorded = {"about": about, **dict(record(Path(scratch)))}
    (VECTORS / "stratum-v2.json").write_text(json.dumps(recorded, indent=1) + "\n")
