"""Whether a pool's jobs pay the miner's address."""

import re
from contextlib import suppress
from enum import StrEnum

from assay_validator.audit.fault import Fault, Response
from assay_validator.audit.jobs import JobReading
from assay_validator.audit.wording import FEW_SATOSHIS, amount, payee, percent
from assay_validator.bitcoin.addresses import AddressError, AddressFormats
from assay_validator.bitcoin.coinbase import ParsedCoinbase
from assay_validator.bitcoin.networks import KnownNetwork, network_of, scripts_of
from assay_validator.bitcoin.window_commitment import committed_hashes
from assay_validator.diagnosis.finding import Cause

PAYS_AT_LEAST = 0.95
# A solo pool's fee is a few hundredths. A pool that shares its blocks pays less, and may stop.
NEARLY_WHOLE = 0.9
# An output below this many satoshis costs more to spend than it is worth.
DUST = 546
# A pool that shares its blocks pays at least so many: two miners, and itself.
FEWEST_SHARING = 3

_WORDS_OF_LOGIN = re.compile("[0-9A-Za-z]{26,90}")
_LEAVE = "Mine at another pool, unless its operator can explain this."


class Payment(StrEnum):
    """How a pool treats the miner's address."""

    UNKNOWN = "unknown"
    """There is no address to look for, or no coinbase has been read."""
    WHOLE = "whole"
    PART = "part"
    """It has been paid a part, if only now and then, as by a pool that shares its blocks."""
    NEVER = "never"
    STOPPED = "stopped"
    """It was paid nearly the whole reward, and then nothing."""


class PayeeCheck:
    """For one login at one pool. `payment` is all that needs to outlive a restart."""

    __slots__ = ("_least", "address", "network", "payment", "scripts")

    def __init__(
        self,
        algorithm: str,
        login: str = "",
        pays: str | None = None,
        pays_at_least: float = PAYS_AT_LEAST,
        payment: Payment = Payment.UNKNOWN,
    ) -> None:
        """Raises `AddressError` if `pays` is no address."""
        self.payment = payment
        self.address = _address_in(login, algorithm) if pays is None else pays.strip()
        self.scripts = frozenset() if self.address is None else scripts_of(self.address, algorithm)
        self.network = network_of(self.address, algorithm) if self.address else None
        self._least = pays_at_least if pays else None

    def network_shown_by(self, job: JobReading) -> KnownNetwork | None:
        """The address's network, if the job pays the address at a difficulty that only it has."""
        network = self.network
        is_paid = job.coinbase and job.coinbase.paid_to(self.scripts)
        return network if network and is_paid and network.has_difficulty(job.nbits) else None

    def part_of(self, coinbase: ParsedCoinbase, subsidy: int | None = None) -> float:
        """A job that claims less than the subsidy is measured against the subsidy."""
        paid = coinbase.paid_to(self.scripts)
        return paid / max(coinbase.reward, subsidy or 0, DUST) if paid >= DUST else 0

    def judge(
        self, job: JobReading, subsidy: int | None = None, formats: AddressFormats | None = None
    ) -> Fault | None:
        """Call it once for each job, in order, and before the job is mined."""
        if not self.address:
            return None
        if job.coinbase is None:
            return None if self._least is None else self._unreadable(job)
        part = self.part_of(job.coinbase, subsidy)
        self.payment = self._payment_after(part, job.coinbase)
        if self._least is not None and (part < self._least or not part):
            message = f"{self._describe(job.coinbase, part, formats)} It must get at least"
            return Fault(
                Cause.PAYEE,
                Response.WITHHOLD,
                f"{message} {percent(self._least)}.",
                "Check the address in the login. If that is right, mine at another pool.",
            )
        if self.payment is Payment.STOPPED:
            message = self._describe(job.coinbase, part, formats)
            earlier = "Its earlier jobs paid that address nearly the whole reward."
            return Fault(Cause.PAYEE, Response.LEAVE, f"{message} {earlier}", _LEAVE)
        return None

    def _payment_after(self, part: float, coinbase: ParsedCoinbase) -> Payment:
        if part:
            return Payment.WHOLE if part >= NEARLY_WHOLE else Payment.PART
        # While its window is empty, a pool that shares its blocks offers each miner the whole.
        if self.payment is Payment.WHOLE and _is_shared(coinbase):
            return Payment.PART
        after_nothing = {Payment.UNKNOWN: Payment.NEVER, Payment.WHOLE: Payment.STOPPED}
        return after_nothing.get(self.payment, self.payment)

    def _unreadable(self, job: JobReading) -> Fault:
        return Fault(
            Cause.PAYEE,
            Response.WITHHOLD,
            f"Nothing shows that the pool's job pays {self.address}: "
            f"its coinbase {job.unreadable}.",
            "Check that the pool mines the coin that you mean. If it does, mine at another.",
        )

    def _describe(
        self, coinbase: ParsedCoinbase, part: float, formats: AddressFormats | None
    ) -> str:
        paid = coinbase.paid_to(self.scripts)
        if not paid:
            own = "nothing"
        else:
            own = amount(paid) if paid < FEW_SATOSHIS else f"{percent(part)} of the reward"
        text = f"The pool's job pays {self.address} {own}"
        largest = max(coinbase.outputs)
        if largest.satoshis > paid:
            name = payee(largest, formats or (self.network.formats if self.network else None))
            text += f", and {percent(largest.satoshis / coinbase.reward)} to {name}"
        return f"{text}."


def _is_shared(coinbase: ParsedCoinbase) -> bool:
    """A thief can imitate this, as he can pay a small part. Only `pays` stops him then."""
    parts = [it.satoshis for it in coinbase.outputs if it.satoshis >= DUST]
    is_divided = len(parts) >= FEWEST_SHARING and max(parts) < NEARLY_WHOLE * coinbase.reward
    return is_divided or bool(committed_hashes(coinbase))


def _address_in(login: str, algorithm: str) -> str | None:
    """Pools differ in what they allow around it: `solo:ADDRESS.rig`, `ADDRESS_rig`, `ADDRESS+8`."""
    for word in _WORDS_OF_LOGIN.findall(login):
        with suppress(AddressError):
            scripts_of(word, algorithm)
            return str(word)
    return None
