"""Bitcoin Core and Namecoin Core on private chains. Their tests skip unless they are on PATH."""

from contextlib import AbstractContextManager

from tests.support.daemon import wait_for
from tests.support.litecoin import Litecoind
from tests.support.programs import peer


class Bitcoind(Litecoind, AbstractContextManager):
    PROGRAM = "bitcoind"
    OPTIONS = ("-regtest", "-natpmp=0", "-fixedseeds=0")

    def find_program(self):
        return peer(self.PROGRAM)

    def __enter__(self):
        wait_for(self.is_up, 90)
        return self

    def __exit__(self, *_):
        self.kill()

    def address_of(self, script):
        return self("decodescript", script.hex())["address"]


class Namecoind(Bitcoind):
    PROGRAM = "namecoind"


class Signet(Bitcoind):
    OPTIONS = ("-signet", "-natpmp=0", "-fixedseeds=0")
