"""A helper process of the daemon's, which lives for as long as it is needed."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from assay_proxy.pipe import Pipe
from assay_proxy.world import World
from assay_proxy.world.processes import Process


class Child:
    def __init__(self, pipe: Pipe, process: Process, interface: type, served: object) -> None:
        self.pipe = pipe
        self.listening = asyncio.create_task(pipe.listen(interface, served))
        """It ends when the child has gone."""
        self._process = process

    @classmethod
    async def spawn(
        cls,
        world: World,
        module: str,
        descriptors: Sequence[int] = (),
        interface: type = object,
        served: object = None,
    ) -> Self:
        """It is given no secret, and may call only what `interface` declares. Raises `OSError`."""
        command = world.processes.command_for(module)
        connection, process = await world.processes.spawn(command, descriptors, is_trusted=False)
        return cls(await Pipe.on(connection), process, interface, served)

    async def close(self) -> None:
        self.pipe.close()
        self.listening.cancel()
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()
