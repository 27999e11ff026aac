"""Models of rigs. Each really hashes, a few times a second, and starts every job from nonce 0."""

import itertools
import struct
from collections import Counter, namedtuple
from collections.abc import Collection
from math import inf
from typing import NamedTuple

from msgspec import json

from tests.simulator import chains
from tests.simulator.evidence import Share
from tests.simulator.pools import USUAL_MASK

# A search looks this many nonces ahead, in case no share is in reach.
LOOKAHEAD = 64


class Firmware(NamedTuple):
    agent: str
    handshake: tuple = ("subscribe", "authorize")
    rolls: bool = False
    obeys_mask: bool = True
    """If not, it rolls the version when that is forbidden."""
    sizes: Collection = range(33)
    """Those of extranonce2 with which it earns anything."""
    longest_coinbase: float = inf
    longest_prefix: int = 32
    names_wrong_jobs: bool = False


Work = namedtuple("Work", "job_id origin tip space start header params target version")
"""No two rigs may have one `space` if the `start` of either begins with the other's.

`header` and `params` are functions of the nonce.
"""

_CONFIGURE, _FOLLOW = "configure", "extranonce.subscribe"
PLAIN = Firmware("cpuminer/2.5", ("subscribe", "authorize"))
FOLLOWING = Firmware("ccminer/2.3", ("subscribe", "authorize", _FOLLOW))
BITCOIN_FIRMWARE = (
    PLAIN,
    FOLLOWING,
    Firmware("backwards/1", ("authorize", "subscribe")),
    Firmware("cgminer/4.11.1", (_CONFIGURE, "subscribe", "authorize"), True, sizes=range(3, 9)),
    Firmware("whatsminer/v1.1", (_CONFIGURE, "subscribe", "authorize"), True, sizes=range(2, 9)),
    Firmware("NerdMinerV2/V1.8.3", sizes=(2, 4, 8), longest_coinbase=255),
    Firmware("bitaxe/BM1370/v2.9", (_CONFIGURE, "subscribe", "authorize", _FOLLOW), rolls=True),
    Firmware("NerdQAxe++/1.0", ("subscribe", _CONFIGURE, "authorize"), True, sizes=range(3, 33)),
)
STUBBORN_ASIC = Firmware("asic/1", (_CONFIGURE, "subscribe", "authorize"), True, False)


class Rig:
    """It speaks Bitcoin's V1. It is honest, and the promises are made to it, unless it says not."""

    firmware = BITCOIN_FIRMWARE
    is_honest = True
    has_prefix = True
    merged_address = None
    is_known_by_address = False
    protocol = ()
    """What follows the agent in its subscription."""
    nonces = inf
    """How many it can try on one job."""

    def __init__(self, sim, port, login, firmware=PLAIN, *, rate=2.0, password="x"):
        self.sim, self.loop, self.port, self.chain = sim, sim.loop, port, port.chain
        self.logins, self.password, self.firmware, self.rate = [login], password, firmware, rate
        self.address = f"10.0.{len(sim.rigs) // 250}.{len(sim.rigs) % 250}"
        self.hashes = Counter()
        """By the origin of the jobs, as of the last `count_hashes`."""
        self.sock = self.work = self.earlier_work = None
        self.is_on, self.idle_since, self.last_accepted = False, sim.loop.now, None
        self.connections = 0
        self._ids, self._search = itertools.count(10), None
        sim.rigs.append(self)

    def __repr__(self):
        return self.name

    @property
    def name(self):
        return self.name_for(self.logins[0])

    def name_for(self, login):
        return f"{login}@{self.address}" if self.is_known_by_address else login

    def switch_on(self):
        self.is_on, self.idle_since = True, self.loop.now
        self.connect()

    def switch_off(self):
        self.is_on = False
        self.hang_up()

    def connect(self):
        if self.sock or not self.is_on:
            return
        try:
            self.sock = self.sim.network.connect(self.port.number, self.address)
        except OSError:
            self._connect_later()
            return
        self.connections, self.connected_at = self.connections + 1, self.loop.now
        self.sock.on_data, self.sock.on_close = self._read, self._lose_connection
        self.extranonce1, self.extranonce2_size, self.target, self.mask = b"", 0, None, 0
        self.open_shares, self._unfinished = {}, b""
        self.greet()

    def hang_up(self):
        if self.sock:
            self.sock.close()
            self.sock = None
            if self.work:
                self.count_hashes()
                self.work, self.idle_since, self._search = None, self.loop.now, None
            self._connect_later()

    def count_hashes(self):
        if self.work:
            self.hashes[self.work.origin] += (self.loop.now - self._counted_at) * self.rate
        self._counted_at = self.loop.now

    def submit(self, work, nonce, value):
        number = next(self._ids)
        login = self.logins[number % len(self.logins)]
        self.open_shares[number] = share = Share(self, login, work, value, self.loop.now)
        self.sim.evidence.shares.append(share)
        self.sim.evidence.first_shares.setdefault(value, share)
        self._send_share(number, login, work, nonce)

    def take(self, work):
        self.sim.evidence.tell("job_given", self, work)
        self.check_fit(len(self.extranonce1) <= self.firmware.longest_prefix, "its prefix")
        self.count_hashes()
        self.earlier_work, self.work, self.idle_since = self.work, work, None
        if self.rate:
            self._search = search = object()
            # A real hash takes no time, so a new job must not lose the one that is under way.
            self._look_ahead(search, 0, (self.loop.now - self.connected_at) * self.rate % 1)

    def check_fit(self, fits, what):
        if not fits:
            self.sim.evidence.breach("Recovery", "unfit work", f"{self} cannot use {what}")

    def _look_ahead(self, search, first, begun=0.0):
        if search is not self._search:
            return
        if first >= self.nonces:
            self.sim.evidence.tell("ran_dry", self)
            return
        work, value_of = self.work, self.chain.value
        for nonce in range(first, first + LOOKAHEAD):
            if (value := value_of(work.header(nonce))) <= work.target:
                seconds = (nonce + 1 - first - begun) / self.rate
                self.loop.after(seconds, self._find, search, nonce, value)
                return
        self.loop.after(
            (LOOKAHEAD - begun) / self.rate, self._look_ahead, search, first + LOOKAHEAD
        )

    def _find(self, search, nonce, value):
        if search is self._search:
            self.submit(self.work, nonce, value)
            self._look_ahead(search, nonce + 1)

    def _hear_verdict(self, number, refusal):
        share = self.open_shares.pop(number)
        share.answered_at, share.refusal = self.loop.now, refusal
        self.last_accepted = self.last_accepted if refusal else share
        self.sim.evidence.tell("share_answered", share)

    def _lose_connection(self):
        self.sim.evidence.tell("rig_dropped", self)
        self.hang_up()

    def _connect_later(self):
        self.loop.after(self.sim.chance.uniform(0.5, 2), self.connect)

    # The protocol.

    def greet(self):
        for step in self.firmware.handshake:
            if step == "authorize":
                for login in self.logins:
                    self.call(2, "mining.authorize", login, self.password)
            elif step == "subscribe":
                self.call(1, "mining.subscribe", self.firmware.agent, *self.protocol)
            elif step == _CONFIGURE:
                wish = {"version-rolling.mask": "ffffffff"}
                self.call(3, "mining.configure", ["version-rolling"], wish)
            else:
                self.call(4, f"mining.{step}")

    def call(self, number, method, *params, **more):
        message = {"id": number, "method": method, "params": params, **more}
        self.sock.send_all(json.encode(message) + b"\n")

    def _send_share(self, number, login, work, nonce):
        self.call(number, "mining.submit", login, work.job_id, *work.params(nonce))

    def _read(self, data):
        sock = self.sock
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for line in lines:
            if self.sock is sock:
                self._hear(json.decode(line))

    def _hear(self, message):
        method, number = message.get("method"), message.get("id")
        if number in self.open_shares:
            self._hear_verdict(number, None if message["result"] else message["error"][1])
        elif method == "mining.notify":
            self.take(self.work_in(message["params"]))
        elif method == "mining.set_difficulty":
            self.target = chains.target_for(self.chain, message["params"][0])
        elif method == "mining.set_extranonce":
            self._set_extranonce(*message["params"])
        elif method == "mining.set_version_mask":
            self._set_mask(int(message["params"][0], 16))
        elif number == 1 and message["result"]:
            self.subscribed(message["result"])
        elif number == 2 and not message["result"]:
            self.sim.evidence.tell("login_refused", self, message["error"][1])
            self.hang_up()
        elif number == 3:
            self.mask = int(message["result"].get("version-rolling.mask", "0"), 16)

    def _set_extranonce(self, extranonce1, size=0):
        self.extranonce1, self.extranonce2_size = bytes.fromhex(extranonce1), size

    def _set_mask(self, mask):
        if self.mask & ~mask:
            self.sim.evidence.tell("mask_narrowed", self)
        self.mask = mask

    def subscribed(self, result):
        self._set_extranonce(*result[1:])

    def work_in(self, params):
        job_id, tip, coinb1, coinb2, branches, version, nbits, ntime, _ = params
        tip, version = chains.swap_words(bytes.fromhex(tip)), int(version, 16)
        start, extranonce2 = bytes.fromhex(coinb1) + self.extranonce1, bytes(self.extranonce2_size)
        coinbase = start + extranonce2 + bytes.fromhex(coinb2)
        self.check_fit(self.extranonce2_size in self.firmware.sizes, "the size of its extranonce2")
        self.check_fit(len(coinbase) <= self.firmware.longest_coinbase, "so long a coinbase")
        root = chains.merkle_root(coinbase, map(bytes.fromhex, branches))
        mask = self.mask or (0 if self.firmware.obeys_mask else USUAL_MASK)
        # cgminer rolls the whole mask, and ESP-Miner begins with its lowest bit.
        bits = (mask if "cgminer" in self.firmware.agent else mask & -mask) * self.firmware.rolls
        header = chains.bitcoin_start(version | bits, tip, root, int(ntime, 16), int(nbits, 16))
        rolled = [f"{bits:08x}"] if bits else []
        return self._work(
            job_id,
            tip,
            (tip, coinb2, ntime),
            start,
            lambda nonce: header + nonce.to_bytes(4, "little"),
            lambda nonce: [extranonce2.hex(), ntime, f"{nonce:08x}", *rolled],
            version | bits,
        )

    def _work(self, job_id, tip, space, start, header, params, version=0):
        """Pools that are on one chain are told apart by whom their coinbases pay."""
        origins = self.sim.evidence.origins
        origin = origins.get(space[1]) or origins[tip]
        return Work(job_id, origin, tip, space, start, header, params, self.target, version)


class KaspaRig(Rig):
    firmware = (
        Firmware("IceRiverMiner-v1.1"),
        Firmware("GodMiner/2.0"),
        Firmware("lolMiner 1.88", ("subscribe", _FOLLOW, "authorize")),
    )
    rental = Firmware("NiceHash/1.0.0", longest_prefix=1)

    def _hear(self, message):
        if self.firmware is self.rental and message.get("method") == "set_extranonce":
            self._set_extranonce(*message["params"])
        elif self.firmware is self.rental and message.get("method") == "mining.set_extranonce":
            self.check_fit(False, "mining.set_extranonce")
        else:
            super()._hear(message)

    def _send_share(self, number, login, work, nonce):
        """At a low difficulty Assay tries few other jobs, since each try could be a lucky hash."""
        earlier, is_hard = self.earlier_work, work.target <= 2**256 // 48
        is_confused = self.firmware.names_wrong_jobs and is_hard and number % 2
        if is_confused and earlier and (earlier.start, earlier.origin) == (work.start, work.origin):
            # Real rigs' nonces are too far apart for one to be a share of both jobs.
            is_of_both = self.chain.value(earlier.header(nonce)) <= earlier.target
            work = work if is_of_both else work._replace(job_id=earlier.job_id)
        super()._send_share(number, login, work, nonce)

    def subscribed(self, result):
        if result[0] is not True:
            self._set_extranonce(result[1])

    def work_in(self, params):
        job_id, words, *time = params
        content = struct.pack("<5Q", *words, *time) if time else bytes.fromhex(words)
        first = int.from_bytes(self.extranonce1.ljust(8, b"\0"))
        return self._work(
            job_id,
            content[:32],
            content,
            self.extranonce1,
            lambda nonce: chains.kaspa_header(content, first + nonce),
            lambda nonce: [f"{first + nonce:016x}"],
        )


class DecredRig(Rig):
    firmware = (PLAIN, FOLLOWING, Firmware("decred-gominer/2.1.0", ("subscribe", "authorize")))

    def work_in(self, params):
        job_id, tip, rest, _, _, version, _, ntime, _ = params
        content, time = bytes.fromhex(version + tip + rest), bytes.fromhex(ntime)
        extranonce1, extranonce2 = self.extranonce1, bytes(self.extranonce2_size)
        return self._work(
            job_id,
            bytes.fromhex(tip),
            (tip, ntime),
            extranonce1,
            lambda nonce: chains.decred_header(content, time, nonce.to_bytes(4), extranonce1),
            lambda nonce: [extranonce2.hex(), ntime, f"{nonce:08x}"],
        )


class _Ethminer(Rig):
    """It takes only the first job of each read, and reads what comes within a moment together."""

    _job_at = -inf

    def take(self, work):
        is_missed, self._job_at = self.work and self.loop.now - self._job_at < 0.05, self.loop.now
        if not is_missed:
            super().take(work)


class EthereumStratumRig(_Ethminer):
    firmware = (PLAIN, FOLLOWING)
    rental = Firmware("NiceHash/1.0.0", longest_prefix=2)
    protocol = ("EthereumStratum/1.0.0",)

    def work_in(self, params):
        tip, digits = bytes.fromhex(params[2]), 16 - 2 * len(self.extranonce1)
        first = int.from_bytes(self.extranonce1.ljust(8, b"\0"))
        return self._work(
            params[0],
            tip,
            tip,
            self.extranonce1,
            lambda nonce: chains.ethash_header(tip, first + nonce),
            lambda nonce: [f"{nonce:0{digits}x}"],
        )


class EthProxyRig(_Ethminer):
    """Its dialect has no prefix, so it picks its own nonces."""

    firmware = (PLAIN,)
    has_prefix = False

    def greet(self):
        self.call(2, "eth_submitLogin", self.logins[0], self.password)

    def _hear(self, message):
        if isinstance(message.get("result"), list):
            self.target = int(message["result"][2], 16)
            self.take(self.work_in(message["result"], self.sim.chance.getrandbits(63)))
        else:
            super()._hear(message)

    def work_in(self, params, first):
        tip = bytes.fromhex(params[0][2:])

        def header(nonce):
            return chains.ethash_header(tip, first + nonce)

        def submitted(nonce):
            mix = chains.ethash_mix(header(nonce))
            return [f"0x{first + nonce:016x}", params[0], f"0x{mix.hex()}"]

        return self._work(params[0], tip, tip, b"", header, submitted)

    def _send_share(self, number, _login, work, nonce):
        self.call(number, "eth_submitWork", *work.params(nonce))


class EthashStratumRig(EthProxyRig):
    """It has eth-proxy's jobs and shares, in stratum's messages."""

    greet, _hear, _send_share = Rig.greet, Rig._hear, Rig._send_share

    def subscribed(self, result):
        assert result is True

    def work_in(self, params):
        self.target = int(params[3], 16)
        work = super().work_in(params[1:], self.sim.chance.getrandbits(63))
        return work._replace(job_id=params[0])
