"""Runs cpuminer-multi (`minerd`) and cpuminer-opt. As a program, records the shares of both.

python -m tests.support.cpuminer > tests/vectors/cpuminer.jsonl
"""

import contextlib
import json
import subprocess

from assay_kernels import ALGORITHMS
from tests.support.daemon import wait_for
from tests.support.pool import Pool
from tests.support.programs import peer

_IN_BOTH = (
    *("sha256d", "scrypt", "blakecoin", "vanilla", "quark", "x11", "x13", "x15", "x17", "x16r"),
    *("x16rv2", "qubit", "nist5", "groestl", "skein", "keccak", "blake2s", "lyra2rev2"),
    *("neoscrypt", "yescrypt"),
)
_SUGARCHAIN = "Satoshi Nakamoto 31/Oct/2008 Proof-of-work is essentially one-CPU-one-vote"
FLAGS = {
    # cpuminer-opt 26.1 gets blake and myr-gr wrong. Build it with -march=haswell -maes, since with
    # SHA-NI it gets sha256t wrong too.
    "minerd": {name: [name] for name in (*_IN_BOTH, "blake", "myr-gr")},
    "cpuminer-opt": {
        name: [name]
        for name in (*_IN_BOTH, "sha256t", "sha512256d", "sha3d", "yespower", "yespowerr16")
    }
    | {
        "animecoin": ["anime"],
        "groestl": ["groestl", "--diff-factor", "256"],
        "yespowertide": ["yespower", "-N", "2048", "-R", "8"],
        "yespowersugar": ["yespower", "-N", "2048", "-R", "32", "-K", _SUGARCHAIN],
    },
}
"""For each program, and each algorithm that it mines rightly: what follows `-a`."""


def quick_difficulty(name):
    """One thread finds a few such shares in a second."""
    algorithm = ALGORITHMS[name]
    bits = 7 if algorithm.hash.cpu_only else 10 if algorithm.hash.costly else 14
    return 2.0 ** (bits - 32) * algorithm.multiplier


@contextlib.contextmanager
def mining(program, flags, url, worker="rig"):
    command = [peer(program), "-a", *flags, "-o", url, "-u", worker, "-p", "x", "-t", "1"]
    # By default it runs only while the machine is idle.
    command += ["--cpu-priority", "2"]
    # cpuminer-opt opens its API only if it is given this option.
    command += ["--api-bind", "0"] * (program == "minerd")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def record(program, flags, name):
    """Enough shares to prove what they are. The pool accepts each without hashing it."""
    with Pool(quick_difficulty(name), extranonce2_size=4) as pool:
        pool.refusal = {"result": True, "error": None}
        wanted = 6 if ALGORITHMS[name].hash.costly else 3
        with mining(program, flags, pool.url):
            wait_for(lambda: len(pool.shares) >= wanted, 90)
            (session,) = pool.sessions
    return {
        "miner": f"{program} -a {' '.join(flags)}",
        "algorithm": name,
        "extranonce1": session.extranonce1,
        "difficulty": pool.difficulty,
        "notify": pool.job,
        "submits": [share.params for share in pool.shares[:wanted]],
    }


if __name__ == "__main__":
    runs = {name: (program, its[name], name) for program, its in FLAGS.items() for name in its}
    runs |= {name: ("minerd", flags, name) for name, flags in FLAGS["minerd"].items()}
    mistakes = [
        ("minerd", ["dmd-gr"], "groestl"),
        ("minerd", ["keccakc"], "keccak"),
    ]
    for run in (*runs.values(), *mistakes):
        print(json.dumps(record(*run), separators=(",", ":")))
