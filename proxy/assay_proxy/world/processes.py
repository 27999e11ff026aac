"""Starts other programs, and replaces this one."""

import asyncio
import os
import signal
import socket
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, Protocol

# It names the descriptor of a file in memory. Every version must keep to this.
INHERITANCE_VARIABLE = "ASSAY_HANDOVER"
SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


class Process(Protocol):
    @property
    def pid(self) -> int: ...

    def kill(self) -> None:
        """May raise `ProcessLookupError`."""

    async def wait(self) -> int: ...


class Processes:
    def on_signal(self, number: signal.Signals, act: Callable[[], object]) -> None:
        asyncio.get_running_loop().add_signal_handler(number, act)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])

    def own_command(self) -> list[str]:
        """A script is run anew, since the link that leads to it may now lead to another Python."""
        is_script = sys.orig_argv[1:] == sys.argv and os.access(sys.argv[0], os.X_OK)
        if is_script:
            return [str(Path(sys.argv[0]).absolute()), *sys.argv[1:]]
        return [sys.executable, *sys.orig_argv[1:]]

    def command_for(self, module: str, *arguments: str) -> list[str]:
        # -P keeps whatever is in the working directory from being imported.
        return [sys.executable, "-P", "-m", module, *arguments]

    async def spawn(
        self, command: Sequence[str], descriptors: Sequence[int] = (), *, is_trusted: bool = True
    ) -> tuple[socket.socket, Process]:
        """The child calls `parent` for the other end of the socket. Raises `OSError`.

        One that is not trusted gets none of Assay's variables, which may hold secrets.
        """
        environment = {
            name: it for name, it in os.environ.items() if is_trusted or name[:6] != "ASSAY_"
        }
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                # In a session of its own, it is spared the terminal's Ctrl-C.
                return ours, await asyncio.create_subprocess_exec(
                    *command,
                    stdin=theirs.fileno(),
                    stdout=DEVNULL,
                    pass_fds=descriptors,
                    env=environment,
                    start_new_session=True,
                )
            except OSError:
                ours.close()
                raise

    def parent(self) -> socket.socket:
        # It is a copy because libuv will not close descriptor 0.
        return socket.socket(fileno=os.dup(sys.stdin.fileno()))

    def child(self, pid: int) -> Process:
        """One that this process started before it was upgraded."""
        return _InheritedChild(pid)

    async def run(self, command: Sequence[str], bequest: bytes) -> tuple[int, bytes]:
        """Returns the exit status and the standard error. Raises `OSError`."""
        descriptor = _in_memory(bequest)
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=PIPE,
                pass_fds=[descriptor],
                env={**os.environ, INHERITANCE_VARIABLE: str(descriptor)},
            )
        finally:
            os.close(descriptor)
        try:
            _, words = await process.communicate()
            return await process.wait(), words
        finally:
            with suppress(ProcessLookupError):
                process.kill()

    def become(self, command: Sequence[str], bequest: bytes, kept: Iterable[int]) -> NoReturn:
        """Run another program in this very process, with the `kept` descriptors left open."""
        descriptor = _in_memory(bequest)
        for each in (descriptor, *kept):
            os.set_inheritable(each, True)
        # They would end a program that has yet to call `on_signal`.
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        sys.stderr.flush()
        os.execve(command[0], list(command), {**os.environ, INHERITANCE_VARIABLE: str(descriptor)})

    def inheritance(self) -> bytes | None:
        """What `run` or `become` left to this program. It can be had once."""
        if (descriptor := os.environ.pop(INHERITANCE_VARIABLE, None)) is None:
            return None
        with os.fdopen(int(descriptor), "rb") as file:
            return file.read()


class _InheritedChild:
    """Asyncio knows only the children that it started itself."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._descriptor = os.pidfd_open(pid)
        self._has_ended = False

    def kill(self) -> None:
        if not self._has_ended:
            os.kill(self.pid, signal.SIGKILL)

    async def wait(self) -> int:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._descriptor, ended.set)
        try:
            await ended.wait()
        finally:
            loop.remove_reader(self._descriptor)
        os.close(self._descriptor)
        self._has_ended = True
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _in_memory(content: bytes) -> int:
    """It may hold passwords, so it never touches a disk."""
    descriptor = os.memfd_create("assay-handover")
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(content)
        file.seek(0)
    return descriptor
