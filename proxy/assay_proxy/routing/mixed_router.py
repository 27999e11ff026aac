"""The router for chains with no coinbase, on which a miner's firmware decides if it can share."""

from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.routing.group import DedicatedGroup, GroupContext, Member, UpstreamGroup
from assay_proxy.routing.router import DedicatedRouter, SharingRouter


class MixedRouter(SharingRouter):
    """Shares connections, except for the miners whose firmware cannot use part of an extranonce."""

    def __init__(self, context: GroupContext) -> None:
        super().__init__(context)
        self._dedicated = DedicatedRouter(context, self.groups)

    @property
    def failovers(self) -> int:
        return super().failovers + self._dedicated.closed_groups_failovers

    def place(self, member: Member) -> bool:
        if member.session.needs_own_connection:
            return self._dedicated.place(member)
        return super().place(member)

    def release(self, member: Member) -> None:
        self._dedicated.release(member)
        super().release(member)

    def reopen(self, index: int, is_dedicated: bool) -> UpstreamGroup:
        return (self._dedicated.reopen if is_dedicated else super().reopen)(index, is_dedicated)

    def rejoin(self, member: Member, group: UpstreamGroup, layout: ExtranonceLayout) -> None:
        if isinstance(group, DedicatedGroup):
            self._dedicated.rejoin(member, group, layout)
        else:
            super().rejoin(member, group, layout)

    def tick(self, group: UpstreamGroup) -> None:
        if isinstance(group, DedicatedGroup):
            self._dedicated.tick(group)
        else:
            super().tick(group)
        if group is self._first:
            # Each kind of miner may be waiting for a connection that the other has given up.
            self.serve_waiting()
            self._dedicated.serve_waiting()

    def close(self) -> None:
        super().close()
        self._dedicated.close()

    @property
    def _shared_groups(self) -> int:
        return len(self.groups) - self._dedicated.own_groups
