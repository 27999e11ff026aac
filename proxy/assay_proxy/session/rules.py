"""What all the sessions of a port go by."""

from dataclasses import dataclass

from assay_proxy.config.live import PortConfig
from assay_proxy.session.payees import AddressBook
from assay_validator.chain import Chain


@dataclass(frozen=True, slots=True)
class Rules:
    config: PortConfig
    chain: Chain
    addresses: AddressBook

    @property
    def can_check_logins(self) -> bool:
        return not self.config.pays_miners or self.addresses.of_parent() is not None
