"""What a machine's processes must agree on, when a pool gives no prefix.

Such a pool may send one header to all its connections. Only Assay's prefixes then keep miners
apart, and a miner whose dialect has no prefix can offer one hash to every connection.
"""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from assay_kernels import Algorithm
from assay_proxy.jobs.extranonce import MACHINE_PREFIXES, ExtranonceLayout
from assay_proxy.jobs.slots import Slot, Slots
from assay_proxy.shared_table import SharedTable
from assay_stratum import dialects
from assay_stratum.firmware import Division
from assay_stratum.job import Work
from assay_validator.chain import Chain
from assay_validator.duplicates import SeenShares
from assay_validator.shares import comparable

FOLDER = "shared"
# These hold the last 4,096 headers, half a million credited shares, and 65,536 easier ones.
PRICE_BUCKETS, CREDITED_BUCKETS, EASIER_BUCKETS = 16, 2048, 256

OPEN_SECONDS = 3600

_LATEST_OPEN = b"the latest time of an open header"
_TURN = struct.Struct("<I")
_HASHES = struct.Struct("<d")


class OpenHeaders:
    """Those in which a miner may try any nonce. Each has one price, and one memory of shares."""

    def __init__(
        self, table: Callable[[str, int, int], SharedTable], clock: Callable[[], float]
    ) -> None:
        self._clock = clock
        self._prices = table("prices", PRICE_BUCKETS, _HASHES.size)
        self._credited = table("credited", CREDITED_BUCKETS, 0)
        self._easier = table("easier", EASIER_BUCKETS, 0)

    def includes(self, work: Work) -> bool:
        """A pool may send one header with a prefix in one dialect, and with none in another.

        So for a while after any work with no prefix, all headers count as open.
        """
        now = self._clock()
        with self._prices.locked():
            if not work.extranonce1:
                self._prices.put(_LATEST_OPEN, _HASHES.pack(now))
            latest = self._prices.get(_LATEST_OPEN)
        return bool(latest and abs(now - _HASHES.unpack(latest)[0]) < OPEN_SECONDS)

    def price_of(self, header: bytes, proposal: float, chain: Chain) -> float:
        """The first proposal holds. It is kept in hashes, since ports may differ in their units."""
        proposed = _HASHES.pack(chain.hashes(proposal))
        with self._prices.locked():
            agreed = self._prices.get(header) or proposed
            self._prices.put(header, agreed)
        return proposal if agreed == proposed else _HASHES.unpack(agreed)[0] / chain.hashes(1)

    def seen_at(self, price: float, chain: Chain) -> SeenShares:
        return _SeenOnMachine(self._credited, self._easier, comparable(chain.target(price)))


class _SeenOnMachine(SeenShares):
    """Easy shares are remembered apart, or a miner could push a credited one out with them."""

    __slots__ = ("_credited", "_easier", "_target")

    def __init__(self, credited: SharedTable, easier: SharedTable, target: bytes) -> None:
        super().__init__()
        self._credited, self._easier, self._target = credited, easier, target

    def add(self, values: list[bytes]) -> list[int]:
        repeats = []
        with self._credited.locked():
            for index, value in enumerate(values):
                table = self._credited if value <= self._target else self._easier
                if table.get(value) is None:
                    table.put(value)
                else:
                    repeats.append(index)
        return repeats


class _MachineSlots(Slots):
    """One process's, for all its connections. Each process has numbers of its own.

    It counts on from where the last process in its place stopped. The first starts at random, so
    that two machines seldom meet.
    """

    def __init__(
        self, number: int, layout: ExtranonceLayout, machine: "Machine", turns: SharedTable
    ) -> None:
        super().__init__(number, layout, machine.clock)
        self._random = machine.random
        self._turns = turns
        self._key = bytes([machine.process % 256])
        # Only a power of two keeps the processes apart when the numbers wrap round.
        stride = 1 << (machine.processes - 1).bit_length()
        prefixes = MACHINE_PREFIXES[layout.prefix_size]
        self._capacity = len(prefixes) // stride or 1
        self._numbers = (
            prefixes[(turn * stride + machine.process) % len(prefixes)]
            for turn in self._take_turns()
        )

    def give_up(self, slot: Slot) -> bool:
        """Another machine has these numbers, so the count goes on elsewhere."""
        del self.held[slot.extranonce1]
        self.vacant.clear()
        with self._turns.locked():
            self._turns.put(self._key, self._random.randbytes(_TURN.size))
        return True

    def _take_turns(self) -> Iterator[int]:
        while True:
            with self._turns.locked():
                known = self._turns.get(self._key) or self._random.randbytes(_TURN.size)
                (turn,) = _TURN.unpack(known)
                self._turns.put(self._key, _TURN.pack((turn + 1) % 2**32))
            yield turn


class Machine:
    def __init__(
        self,
        data_dir: Path | None,
        process: int,
        processes: int,
        clock: Callable[[], float],
        random: Random,
    ) -> None:
        """`process` counts from zero. With no `data_dir`, this process must be the only one."""
        self.process, self.processes, self.clock, self.random = process, processes, clock, random
        self._data_dir = data_dir
        self._turns: SharedTable | None = None
        self._headers: OpenHeaders | None = None
        self._slots: dict[ExtranonceLayout, Slots] = {}

    @property
    def slots(self) -> list[Slots]:
        return list(self._slots.values())

    def prepare(self, algorithm: Algorithm) -> None:
        """Open the files that its chain needs, if it needs any. Raises `OSError`."""
        divisions = _divisions_of(algorithm)
        if Division.NONCE_PREFIX in divisions:
            self._turns = self._turns or self._table("prefixes", 1, _TURN.size)
        if Division.OWN_NONCES in divisions:
            self._headers = self._headers or OpenHeaders(self._table, self.clock)

    def open_headers(self, algorithm: Algorithm) -> OpenHeaders | None:
        return self._headers if Division.OWN_NONCES in _divisions_of(algorithm) else None

    def slots_for(self, layout: ExtranonceLayout, new_id: int) -> Slots:
        if not (layout.is_machine_wide and self._turns):
            return Slots(new_id, layout, self.clock)
        if layout not in self._slots:
            self._slots[layout] = _MachineSlots(new_id, layout, self, self._turns)
        return self._slots[layout]

    def _table(self, name: str, buckets: int, value_size: int) -> SharedTable:
        path = self._data_dir and self._data_dir / FOLDER / name
        return SharedTable(path, buckets, value_size)


def _divisions_of(algorithm: Algorithm) -> set[Division]:
    return {it.firmware.division for it in dialects.dialects_of(algorithm)}
