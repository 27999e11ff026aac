"""Miners that make mistakes. They build their headers from the wire's hex, with hashlib."""

import json
import random
from itertools import count

from assay_kernels import ALGORITHMS, HashFunction, cpu_device
from assay_validator.recorded import Checker
from tests.support import wire

EXTRANONCE1 = "a1b2c3d4"
EASY = 2**-25
"""One sha256d hash in 128 meets it."""
VERSION, PREVHASH, ROOT, NTIME, NBITS, NONCE = (
    slice(*ends) for ends in ((0, 4), (4, 36), (36, 68), (68, 72), (72, 76), (76, 80))
)


def kernel(name, variant=0):
    """For hashes that hashlib lacks. The kernels' own tests hold them to outside vectors."""
    device = cpu_device()
    return lambda header: device.hash(HashFunction(name, variant), header)[0]


def with_sha3_padding(name):
    (function,) = ALGORITHMS[name].lookalikes
    return lambda header: cpu_device().hash(function, header)[0]


def new_job(seed=0, version="20000000", sia=False, clean=False):
    noise = random.Random(seed).randbytes
    prevhash, coinb1, coinb2, *branches = (noise(size).hex() for size in (32, 50, 60, 32, 32))
    ntime = (0x65000000 + seed).to_bytes(8, "little").hex() if sia else f"{0x65000000 + seed:08x}"
    fields = (prevhash, coinb1, coinb2, branches, "" if sia else version, "17034219", ntime)
    return wire.Job(f"job{seed}", *fields, clean)


def rearranged(place, reorder=lambda data: data[::-1]):
    return lambda header: header[: place.start] + reorder(header[place]) + header[place.stop :]


def swap_words(data):
    return b"".join(data[start : start + 4][::-1] for start in range(0, len(data), 4))


class Rig:
    """Writes the lines that `assay check` reads. Each share has an extranonce2 of its own."""

    def __init__(self, algorithm="sha256d", difficulty=EASY, job=None, worker="rig"):
        self.algorithm, self.difficulty, self.worker = algorithm, difficulty, worker
        self.job = job or new_job(sia=algorithm == "sia")
        self.extranonce1 = EXTRANONCE1
        self._serials = count(1)

    def mine(
        self,
        rules=wire.SHA256D,
        *,
        difficulty=None,
        job=None,
        extranonce=lambda first, second: first + second,
        version=None,
        tamper=lambda header: header,
        bits=None,
        extranonce2=None,
        ntime=None,
    ):
        """A submit's params. What is given here is what the miner believes or does."""
        job, extranonce2 = job or self.job, extranonce2 or f"{next(self._serials):08x}"
        target = wire.target(difficulty or self.difficulty, rules)
        both, size = extranonce(self.extranonce1, extranonce2), len(job.ntime) // 2
        blank = wire.header(job, both, job.ntime, "00" * size, version, rules)
        start = 32 if rules.sia else 76
        for number in count(1):
            nonce = number.to_bytes(size, "little")
            if wire.value(tamper(blank[:start] + nonce + blank[start + size :]), rules) <= target:
                break
        sent = nonce.hex() if rules.sia else nonce[::-1].hex()
        rolled = [] if bits is None else [f"{bits:08x}"]
        return [self.worker, self.job.id, extranonce2, ntime or job.ntime, sent, *rolled]

    def guess(self):
        """A submit with no work behind it."""
        noise = random.Random(f"{self.worker}{next(self._serials)}").randbytes
        nonce = noise(len(self.job.ntime) // 2).hex()
        return [self.worker, self.job.id, noise(4).hex(), self.job.ntime, nonce]

    def record(self, submit, **fields):
        record = {
            "algorithm": self.algorithm,
            "extranonce1": self.extranonce1,
            "difficulty": self.difficulty,
            "notify": self.job,
            "submit": submit,
        }
        return record | fields

    def records(self, shares=12, *arguments, **mistake):
        return [self.record(self.mine(*arguments, **mistake)) for _ in range(shares)]


def check(records, device="cpu"):
    return list(Checker(device).check(json.dumps(record).encode() for record in records))


def findings(records):
    return [result.diagnosis for result in check(records) if result.diagnosis]


def only_finding(records):
    """The last finding, all the earlier ones having said the same."""
    found = findings(records)
    assert len({finding.kind for finding in found}) == 1, found
    return found[-1]


class Conversation:
    """Writes a transcript. Its pool answers as it is told to."""

    def __init__(self, rig, agent="scripted/1.0", password="x"):
        self.rig, self.agent, self.password, self.lines = rig, agent, password, []
        self.seconds = None
        self.connect(rig.extranonce1)

    def connect(self, extranonce1):
        self.rig.extranonce1 = extranonce1
        self.miner(id=1, method="mining.subscribe", params=[self.agent])
        self.pool(id=1, result=[[], extranonce1, 4], error=None)
        self.miner(id=2, method="mining.authorize", params=[self.rig.worker, self.password])
        self.pool(id=2, result=True, error=None)
        self.set_difficulty(self.rig.difficulty)
        self.notify(self.rig.job)

    def miner(self, **message):
        self._record("miner->pool", message)

    def pool(self, **message):
        self._record("pool->miner", message)

    def _record(self, direction, message):
        time = {} if self.seconds is None else {"t": self.seconds}
        self.lines.append(json.dumps(time | {"direction": direction, "line": json.dumps(message)}))

    def set_difficulty(self, difficulty):
        self.rig.difficulty = difficulty
        self.pool(method="mining.set_difficulty", params=[difficulty])

    def notify(self, job):
        self.rig.job = job
        self.pool(method="mining.notify", params=job)

    def agree_mask(self, mask="1fffe000"):
        self.miner(id=3, method="mining.configure", params=[["version-rolling"], {}])
        self.pool(id=3, result={"version-rolling": True, "version-rolling.mask": mask})

    def submit(self, submit, error=(23, "Low difficulty share", None)):
        self.miner(id=4, method="mining.submit", params=submit)
        self.pool(id=4, result=None if error else True, error=error)
