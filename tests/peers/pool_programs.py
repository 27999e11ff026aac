"""Starts real pools on loopback, each before a stand-in node, with shares that Python can find.

Each function takes a folder and the node, and gives a context with the pool's process. These must
be on PATH:

ckpool               ckpool-lhr, the fork of ckpool that allows a difficulty below 1.
public-pool          Changed to start at $START_DIFFICULTY, in place of 16384.
scprime-pool         Given a port and a node's URL, runs ScPrime's pool module with no database, on
                     a chain as high as the node's. Changed to start at a difficulty of 2**-20.
kaspabridge          kaspa-stratum-bridge 1.3.0, changed to allow any `min_share_diff`.
kaspad-gateway       Given HOST:PORT and a node's URL, turns kaspad's gRPC into JSON-RPC.
open-etc-pool        Unchanged. It needs redis-server.
core-pool            Without its floor of 0.0001 on a share's difficulty. It needs redis-server.
s-nomp               Passes a JSON file to `createPool` of s-nomp's node-stratum-pool.
kawpow-stratum-pool  Likewise, for Ravencoin's.
kawpow-hash          For each line "HEADER_HASH NONCE HEIGHT", prints "DIGEST MIX" by cpp-kawpow.
equihash-solve       Given a header in hex, prints its solutions.

ScPrime's and the three that run on Node.js have no setting for their address, so their launchers
must keep them to loopback.
"""

import json
import os
from contextlib import contextmanager

from tests.support.peers import running
from tests.support.programs import free_port, peer

# Nobody has the keys: each is the address of a hash of all zeros.
BITCOIN_ADDRESS = "1111111111111111111114oLvT2"
RAVENCOIN_ADDRESS = "R9HC5WtHbpoa51NCUAz86XLCmGTbkf45NT"
ZCASH_ADDRESS = "t1Hsc1LR8yKnbbe3twRp88p6vFfC5t7DLbs"
KASPA_ADDRESS = "kaspa:qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqkx9awp4e"
SIA_ADDRESS = f"{'00' * 32}89eb0d6a8a69"
# open-etc-pool refuses that one.
ETHEREUM_ADDRESS = f"0x{'11' * 20}"


def _saved(path, settings):
    path.write_text(json.dumps(settings))
    return path


def ckpool(folder, node, *flags):
    port = free_port()
    settings = {
        "btcd": [{"url": f"127.0.0.1:{node.port}", "auth": "user", "pass": "password"}],
        "btcaddress": BITCOIN_ADDRESS,
        "donation": 0,
        "serverurl": [f"127.0.0.1:{port}"],
        "zmqblock": f"tcp://127.0.0.1:{free_port()}",
        "logdir": str(folder / "logs"),
        **dict.fromkeys(("mindiff", "startdiff", "highdiff"), 2**-20),
    }
    file = _saved(folder / "ckpool.json", settings)
    return running(folder, "ckpool", "--config", file, "--sockdir", "sockets", *flags, port=port)


def ckpool_solo(folder, node):
    return ckpool(folder, node, "--btcsolo")


def public_pool(folder, node):
    port = free_port()
    settings = {
        "BITCOIN_RPC_URL": "http://127.0.0.1",
        "BITCOIN_RPC_PORT": str(node.port),
        "BITCOIN_RPC_USER": "user",
        "BITCOIN_RPC_PASSWORD": "password",
        "BITCOIN_RPC_TIMEOUT": "10000",
        "NETWORK": "mainnet",
        "STRATUM_PORT": str(port),
        "API_PORT": str(free_port()),
        "START_DIFFICULTY": str(2**-20),
    }
    # Nothing else is inherited, so its bots and its reports of shares stay off.
    return running(folder, "public-pool", port=port, env=settings | {"PATH": os.environ["PATH"]})


@contextmanager
def kaspa_bridge(folder, node, prefix_size=0):
    port, node_port = free_port(), free_port()
    settings = {
        "stratum_port": f"127.0.0.1:{port}",
        "kaspad_address": f"127.0.0.1:{node_port}",
        "min_share_diff": 2**-26,
        "extranonce_size": prefix_size,
        "block_wait_time": "1s",
    }
    _saved(folder / "config.yaml", settings)
    with (
        running(folder, "kaspad-gateway", f"127.0.0.1:{node_port}", node.url, port=node_port),
        running(folder, "kaspabridge", port=port) as process,
    ):
        yield process


@contextmanager
def open_etc_pool(folder, node, program="open-etc-pool"):
    port, redis_port = free_port(), free_port()
    stratum = {"enabled": True, "listen": f"127.0.0.1:{port}", "timeout": "120s", "maxConn": 99}
    policy = {"workers": 1, "resetInterval": "1h", "refreshInterval": "1m"}
    # These are the limits of its sample settings, at which it hangs up.
    banning = {"invalidPercent": 30, "checkThreshold": 30, "malformedLimit": 5}
    settings = {
        "name": "main",
        "coin": "etc",
        "network": "classic",
        "proxy": {
            "enabled": True,
            "listen": f"127.0.0.1:{free_port()}",
            "difficulty": 16,
            "blockRefreshInterval": "120ms",
            "stateUpdateInterval": "3s",
            "hashrateExpiration": "3h",
            "stratum": stratum,
            "policy": policy | {"banning": banning, "limits": {"grace": "5m"}},
        },
        "upstream": [{"name": "main", "url": node.url, "timeout": "10s"}],
        "upstreamCheckInterval": "5s",
        "redis": {"endpoint": f"127.0.0.1:{redis_port}"},
    }
    file = _saved(folder / "pool.json", settings)
    peer(program)
    with (
        running(
            folder, "redis-server", "--bind", "127.0.0.1", "--port", redis_port, port=redis_port
        ),
        # It keeps Ethash's caches in the user's home.
        running(
            folder, program, file, port=port, env=os.environ | {"HOME": str(folder)}
        ) as process,
    ):
        yield process


def core_pool(folder, node):
    return open_etc_pool(folder, node, "core-pool")


def _nomp(folder, node, program, algorithm, address, difficulty, **more):
    port = free_port()
    settings = {
        "coin": {"name": algorithm, "symbol": "coin", "algorithm": algorithm, "hasGetInfo": True},
        "address": address,
        "rewardRecipients": {},
        "ports": {port: {"diff": difficulty, "tls": False}},
        "daemons": [{"host": "127.0.0.1", "port": node.port, "user": "user", "password": "x"}],
        "blockRefreshInterval": 200,
        "jobRebroadcastTimeout": 55,
        "connectionTimeout": 600,
        **more,
    }
    return running(folder, program, _saved(folder / "pool.json", settings), port=port)


def s_nomp(folder, node):
    return _nomp(folder, node, "s-nomp", "equihash", ZCASH_ADDRESS, 2**-12)


def kawpow_pool(folder, node):
    # With the node as its validator, it would take a share of any difficulty.
    return _nomp(
        *(folder, node, "kawpow-stratum-pool", "kawpow", RAVENCOIN_ADDRESS, 2**-29),
        kawpow_validator="kawpowd",
        kawpow_wrapper_host="127.0.0.1",
        kawpow_wrapper_port=node.port,
    )


def scprime_pool(folder, node):
    port = free_port()
    return running(folder, "scprime-pool", port, node.url, port=port)
