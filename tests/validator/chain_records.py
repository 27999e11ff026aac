"""Records for `assay check` on the chains with no coinbase, made from a header's bytes."""

import random
import struct

from assay_kernels.epochs import Epoch
from tests.support.chain_pools import hashed

ANY_TARGET = "ff" * 32


def one_in(hashes):
    return f"{2**256 // hashes - 1:064x}"


def _record(algorithm, extranonce1, notify, submit, target):
    fields = {"extranonce1": extranonce1, "notify": notify, "submit": submit, "target": target}
    return {"algorithm": algorithm, **fields}


def kaspa(header, target=ANY_TARGET, job_id="1"):
    *words, time = struct.unpack_from("<5Q", header)
    nonce = header[72:][::-1].hex()
    return _record("kheavyhash", nonce[:4], [job_id, words, time], ["rig", job_id, nonce], target)


def decred(header, target=ANY_TARGET):
    def text(start, end):
        return header[start:end].hex()

    rest = text(36, 136) + "00" * 16 + text(152, 180)
    notify = ["1", text(4, 36), rest, "", [], text(0, 4), text(116, 120), text(136, 140), True]
    submit = ["rig", "1", text(148, 152), text(136, 140), text(140, 144)]
    return _record("blake3-decred", text(144, 148), notify, submit, target)


def zcash(header, target=ANY_TARGET):
    fields = [field.hex() for field in struct.unpack_from("4s32s32s32s4s4s", header)]
    submit = ["rig", "1", fields[4], header[112:140].hex(), header[140:].hex()]
    return _record("equihash", header[108:112].hex(), ["1", *fields, True], submit, target)


def _seed(number):
    return Epoch(0, number).seed.hex()


def ethereum_stratum(share, target=ANY_TARGET):
    """`share` is like those of ethash.json."""
    notify = ["1", _seed(share["height"] // 30_000), share["header_hash"], True]
    nonce = share["nonce"]
    return _record(share["algorithm"], nonce[:4], notify, ["rig", "1", nonce[4:]], target)


def eth_proxy(share, target=ANY_TARGET):
    notify = [f"0x{it}" for it in (share["header_hash"], _seed(share["height"] // 30_000), target)]
    submit = [f"0x{share[field]}" for field in ("nonce", "header_hash", "mix")]
    return _record(share["algorithm"], "", notify, submit, None)


def kawpow(share, target=ANY_TARGET):
    height = share["height"]
    notify = ["1", share["header_hash"], _seed(height // 7500), target, True, height, "1b00f916"]
    submit = ["rig", "1", *(f"0x{share[field]}" for field in ("nonce", "header_hash", "mix"))]
    return _record("kawpow", share["nonce"][:4], notify, submit, None)


def solved(hash_value, start, place, hashes, seed):
    """`start` with a nonce at `place` that one in so many `hashes` would match."""
    noise = random.Random(seed).randbytes
    while True:
        header = start[: place.start] + noise(place.stop - place.start) + start[place.stop :]
        if hash_value(header) < 2**256 // hashes:
            return header


def mined_in(epoch, algorithm, height, *, hashed_as=None, hashes=1, seed=0):
    """A share for a job at `height`, from a miner that uses this epoch's number and seed number."""
    name = hashed_as or algorithm
    start = struct.pack("<32s8x3I", b"\xab" * 32, *epoch, height)
    header = solved(lambda it: hashed(name, it)[0], start, slice(32, 38), hashes, seed)
    return {
        "algorithm": algorithm,
        "height": height,
        "header_hash": "ab" * 32,
        "nonce": header[32:40][::-1].hex(),
        "mix": hashed(name, header)[1].hex(),
    }
