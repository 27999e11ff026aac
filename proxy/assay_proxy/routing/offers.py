"""What a port's pools offer a miner that has yet to say whose it is."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from assay_proxy.routing.router import Router
from assay_stratum.job import Work


class Offers(NamedTuple):
    roomiest: Work | None
    """Of the routes that take logins, unless none of those has work."""
    works: list[Work]
    """The first with each size of extranonce2 and version mask. The rest ask nothing more."""

    @classmethod
    def of(cls, routers: Iterable[Router], open_to_logins: Iterable[Router]) -> "Offers":
        works = _latest_works(routers)
        distinct: dict[tuple[int, int], Work] = {}
        for work in works:
            distinct.setdefault((work.extranonce2_size, work.version_mask), work)
        choice = _latest_works(open_to_logins) or works
        roomiest = max(choice, key=attrgetter("extranonce2_size"), default=None)
        return cls(roomiest, list(distinct.values()))


def _latest_works(routers: Iterable[Router]) -> list[Work]:
    return [work for router in routers if (work := router.latest_work)]
