"""Inside a member: one daemon, which does as the supervisor asks."""

import signal

import uvloop

from assay_proxy.app import logs
from assay_proxy.app.daemon import Daemon
from assay_proxy.app.process import prepare_process
from assay_proxy.app.upgrade import handover
from assay_proxy.config.live import LiveSettings
from assay_proxy.config.owners import PortPast
from assay_proxy.config.settings import Settings
from assay_proxy.pipe import Pipe
from assay_proxy.world import REAL_WORLD, World


class MemberDaemon(Daemon):
    def __init__(self, world: World, number: int, pipe: Pipe) -> None:
        super().__init__(world, LiveSettings(Settings()), member=number)
        self.successor: list[str] = []
        """The command that this process is to become."""
        self._number = number
        self._pipe = pipe

    async def begin(self, settings: Settings, pasts: dict[str, PortPast]) -> None:
        """Settings hold secrets, so they come this way and not as arguments."""
        self._settings.adopt(settings)
        self._settings.recall(pasts)
        self._configure_logs()
        await self.start(handover.receive(self._world))

    async def reload(self, settings: Settings) -> None:
        await super().reload(settings)
        self._configure_logs()

    async def heartbeat(self) -> str | None:
        """Shows that the loop is turning, and says if an upstream's settings proved wrong."""
        return self.failure.result() if self.failure.done() else None

    async def upgrade(self, command: list[str]) -> None:
        """A later version calls this, so its name and its argument must never change."""
        self.successor = command
        self._pipe.leave()

    def _configure_logs(self) -> None:
        settings = self._settings.current
        logs.configure(settings.log_format, settings.log_level, self._world, process=self._number)


def main(number: int) -> None:
    prepare_process()
    uvloop.run(serve(REAL_WORLD, number))


async def serve(world: World, number: int) -> None:
    pipe = await Pipe.on(world.processes.parent())
    world.processes.on_signal(signal.SIGTERM, pipe.close)
    daemon = MemberDaemon(world, number, pipe)
    try:
        await pipe.listen(MemberDaemon, daemon)
        if daemon.successor:
            await pipe.drain()
            handover.become(world, daemon.successor, await daemon.hand_over())
    finally:
        await daemon.stop()
