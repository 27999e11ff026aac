"""Reads from a login whom its blocks are to pay."""

from collections.abc import Callable
from typing import NamedTuple

from assay_proxy.blocks.addresses import AddressError, AddressFormats, Payee, check_spelling
from assay_proxy.config.names import address_in
from assay_proxy.config.settings import PortSettings
from assay_stratum.server_events import Authorize


class PayeeError(Exception):
    """The message is for the miner's log, where it must be short."""


class AddressBook(NamedTuple):
    """How addresses are written. That is None until the chain's node has been reached."""

    of_parent: Callable[[], AddressFormats | None]
    of_merged: Callable[[str], AddressFormats | None]


def payee_of(login: Authorize, port: PortSettings, book: AddressBook) -> Payee:
    """Raises `PayeeError`."""
    address, formats = address_in(login.worker), book.of_parent()
    assert formats, "a login waits for the node"
    try:
        script = formats.script_of(address)
    except AddressError as error:
        raise PayeeError(f"the user must be ADDRESS or ADDRESS.rig: this address {error}") from None
    options = (part.partition("=") for part in login.password_parts)
    given = {key.strip().lower(): address_in(value) for key, equals, value in options if equals}
    merged = tuple((it.name, given[it.name]) for it in port.merge if it.name in given)
    for chain, own in merged:
        try:
            # A merged chain's node may be down, which is no reason to turn a miner away.
            (its.script_of if (its := book.of_merged(chain)) else check_spelling)(own)
        except AddressError as error:
            raise PayeeError(f"the {chain} address in the password {error}") from None
    return Payee(address, script, merged)
