"""Inside a member: one daemon, which does as the supervisor asks."""

import asyncio
import signal
from contextlib import suppress
from typing import NoReturn

import structlog
import uvloop
from structlog.typing import EventDict

from assay_proxy.app import logs
from assay_proxy.app.daemon import Daemon
from assay_proxy.app.process import prepare_process
from assay_proxy.app.upgrade import handover
from assay_proxy.channel import Channel
from assay_proxy.config import ConfigError
from assay_proxy.config.settings import Settings
from assay_proxy.jobs.prefixes import prefixes


class MemberDaemon(Daemon):
    def __init__(self, settings: Settings, number: int) -> None:
        prepare_process(settings)
        prefixes.divide(number - 1, settings.workers)
        self._number = number
        self._configure_logs(settings)
        super().__init__(settings, shared=True)

    async def begin(self) -> None:
        await self.start(handover.receive())

    async def reload(self, settings: Settings) -> None:
        await super().reload(settings)
        self._configure_logs(settings)

    async def heartbeat(self) -> str | None:
        """Shows that the loop is turning, and says if an upstream's settings proved wrong."""
        return self.failure.result() if self.failure.done() else None

    def _configure_logs(self, settings: Settings) -> None:
        logs.configure(settings.log_format, settings.log_level)
        structlog.configure(processors=[self._sign, *structlog.get_config()["processors"]])

    def _sign(self, _logger: object, _level: str, event: EventDict) -> EventDict:
        return {**event, "process": self._number}


def main() -> None:
    uvloop.run(_serve())


async def _serve() -> None:
    channel = await Channel.to_parent()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, channel.close)
    handover.accept_signals()
    with suppress(EOFError):
        daemon = MemberDaemon(*await channel.receive())
        try:
            while True:
                method, arguments = await channel.receive()
                if method == "upgrade":
                    await _upgrade(daemon, channel, *arguments)
                channel.send(await _answer(daemon, method, arguments))
        finally:
            await daemon.stop()


async def _upgrade(daemon: MemberDaemon, channel: Channel, python: str) -> NoReturn:
    channel.stop_reading()
    channel.send(None)
    await channel.drain()
    handover.become([python, "-P", "-m", "assay_proxy.app.cluster"], await daemon.hand_over())


async def _answer(daemon: MemberDaemon, method: str, arguments: tuple[object, ...]) -> object:
    try:
        return await getattr(daemon, method)(*arguments)
    except ConfigError as error:
        return error
