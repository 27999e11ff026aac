"""One process's ports, ledger and diagnosis, from start to stop."""

import asyncio
import resource
import socket
from collections.abc import Coroutine
from contextlib import ExitStack
from time import monotonic
from typing import Any

import structlog

from assay_kernels import DeviceError
from assay_proxy import reporting
from assay_proxy.admission import Admission
from assay_proxy.config import ConfigError, check_reloadable
from assay_proxy.config.settings import Endpoint, PortSettings, Settings
from assay_proxy.diagnosis import LiveDiagnosis
from assay_proxy.door import listen, tls_context
from assay_proxy.ledger import Ledger, LedgerError
from assay_proxy.port import Port
from assay_proxy.recording import Recorder
from assay_proxy.snapshot import BlockState, Snapshot, WorkerState
from assay_proxy.sources.opening import SourceOpener, open_source
from assay_validator import Validator

log = structlog.get_logger()

TICK_SECONDS = 1.0
BLOCKS_LISTED = 100
# Descriptors that miners may not take, so that upstreams, the ledger and HTTP always have some.
RESERVED_DESCRIPTORS = 64


class Daemon:
    """Implements `Control`. `start` and `reload` raise `ConfigError` and then change nothing."""

    def __init__(
        self, settings: Settings, *, shared: bool = False, open_source: SourceOpener = open_source
    ) -> None:
        self.settings, self.open_source, self._shared = settings, open_source, shared
        self.ports: dict[Endpoint, Port] = {}
        self.blocks: dict[str, BlockState] = {}
        self.ledger: Ledger | None = None
        self.admission = Admission(settings.limits, self._is_mining)
        self.diagnosis = LiveDiagnosis(self)
        self.recorder = Recorder(self)
        self.reload_failed = False
        self.failure: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Gets a message if an upstream turns out to be wrongly configured at start-up."""
        self._descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = self._reloaded = False

    @property
    def connection_limit(self) -> int:
        spare = max(self._descriptors - RESERVED_DESCRIPTORS, self._descriptors // 2)
        return min(self.settings.limits.connections, spare)

    async def start(self) -> None:
        settings = self.settings
        if settings.ledger and settings.port:
            try:
                self.ledger = Ledger(
                    settings.data_dir, settings.nats.reveal if settings.nats else None
                )
            except LedgerError as error:
                raise ConfigError(str(error)) from None
            self.spawn(self.ledger.run())
        self._apply(settings)
        self.spawn(self._keep_time())

    async def reload(self, settings: Settings) -> None:
        check_reloadable(self.settings, settings)
        self._apply(settings)
        self._reloaded = True

    async def stop(self) -> None:
        self._stopping = True
        await asyncio.gather(*(port.close() for port in self.ports.values()))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.ledger:
            self.ledger.close()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def give_up(self, message: str) -> None:
        if not (self._reloaded or self.failure.done()):
            self.failure.set_result(message)

    def note_block(self, block: BlockState) -> None:
        self.blocks[block.hash] = block
        if len(self.blocks) > BLOCKS_LISTED:
            del self.blocks[next(iter(self.blocks))]

    async def snapshot(self) -> Snapshot:
        return Snapshot(
            ports=[reporting.port_state(port) for port in self.ports.values()],
            findings=self.diagnosis.findings(),
            blocks=list(self.blocks.values()),
            ledger_failing=bool(self.ledger and self.ledger.failing),
            ledger_errors=self.ledger.errors if self.ledger else 0,
            diagnosis_seconds=self.diagnosis.seconds,
            reload_failed=self.reload_failed,
            stopping=self._stopping,
        )

    async def workers(self) -> list[WorkerState]:
        return [state for port in self.ports.values() for state in reporting.worker_states(port)]

    async def prefer_upstream(self, port: str, upstream: str | None) -> bool:
        for each in self.ports.values():
            if each.name == port and upstream in (None, *(known.name for known in each.upstreams)):
                each.preferred = upstream
                for lane in each.lanes:
                    lane.review()
                return True
        return False

    async def disconnect_worker(self, worker: str) -> int:
        ports = self.ports.values()
        miners = [miner for port in ports for miner in port.miners if worker in miner.workers]
        for miner in miners:
            miner.dismiss("operator")
        return len(miners)

    def _apply(self, settings: Settings) -> None:
        # Everything that can fail comes first.
        with ExitStack() as undo:
            for port in settings.port:
                _check_certificate(port)
            opened = [
                (port, _validator(port, settings), undo.enter_context(self._listen(port)))
                for port in settings.port
                if port.listen not in self.ports
            ]
            undo.pop_all()
        self.settings, self.admission.limits = settings, settings.limits
        listed = {port.listen: port for port in settings.port}
        for endpoint in list(self.ports):
            if endpoint in listed:
                self.ports[endpoint].configure(listed[endpoint])
            else:
                self.spawn(self.ports.pop(endpoint).close())
        for port, validator, listener in opened:
            self.ports[port.listen] = Port(self, port, validator, listener)

    def _listen(self, port: PortSettings) -> socket.socket:
        try:
            return listen(port.listen, shared=self._shared)
        except (OSError, UnicodeError) as error:
            raise ConfigError(f"cannot listen on {port.listen}: {error}") from None

    async def _keep_time(self) -> None:
        last = monotonic()
        while True:
            await asyncio.sleep(TICK_SECONDS)
            elapsed, last = monotonic() - last, monotonic()
            try:
                for port in self.ports.values():
                    port.tick(elapsed)
                self.diagnosis.tick()
            except Exception:  # Failover and every time limit depend on this loop.
                log.exception("upkeep failed")

    def _is_mining(self, address: str) -> bool:
        """Whether some miner at this address is in good standing, and a ban would hurt it."""
        return any(
            miner.address == address and not miner.is_closing and miner.worker.accepted
            for port in self.ports.values()
            for miner in port.miners
            if miner.worker
        )


def _validator(port: PortSettings, settings: Settings) -> Validator:
    remembered = settings.limits.remembered_shares
    try:
        return Validator(port.resolved_algorithm, settings.device, remembered_shares=remembered)
    except DeviceError as error:
        raise ConfigError(f"device: {error}") from None


def _check_certificate(port: PortSettings) -> None:
    try:
        tls_context(port)
    except OSError as error:
        raise ConfigError(f"tls_certificate {port.tls_certificate}, or its key: {error}") from None
