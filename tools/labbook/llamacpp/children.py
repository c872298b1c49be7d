"""Run one program to its end, and leave none of its processes behind, whatever happens to ours."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any

from benchdata.reading import MAX_FILE_BYTES
from labbook.errors import RunError
from labbook.llamacpp.commands import Command

# Nothing in this process can answer a SIGKILL. But it closes the pipe to this small one, which can.
WATCHDOG = """
import os, sys
group = int(["0", *sys.stdin.read().split()][-1])
if group:
    os.killpg(group, 9)
"""


@dataclass
class Outcome:
    output: bytearray = field(default_factory=bytearray)
    log: bytearray = field(default_factory=bytearray)
    fault: str | None = None

    def ending(self) -> str:
        """The last lines of both streams."""
        texts = (bytes(stream[-1500:]).decode(errors="replace") for stream in (self.output, self.log))
        return "\n".join(f"  {line}" for text in texts for line in text.strip().splitlines()[-10:])


def find_program(command: Command) -> str:
    name, path = command.words[0], command.environment.get("PATH")
    program = shutil.which(name, path=path) or shutil.which(f"{name}.exe", path=path)  # 3.11 adds no suffix
    if program is None:
        cause = "cannot be run" if os.path.exists(command.words[0]) else "was not found"  # noqa: PTH110
        raise RunError(f"The program {command.words[0]} {cause}.")
    return program


class Launcher:
    """Each program gets a process group of its own, so that all it starts can be stopped with it."""

    def __init__(self, watchdog: IO[bytes] | None) -> None:
        self.watchdog = watchdog

    def launch(
        self, command: Command, timeout: float | None, on_output: Callable[[bytes], object] = len
    ) -> Outcome:
        # Through pipes, not into files: a program may ignore a full disk, and we must not.
        pipes: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        words, outcome = [find_program(command), *command.words[1:]], Outcome()
        try:
            child = subprocess.Popen(
                words, env=os.environ | command.environment, start_new_session=True, **pipes
            )
        except OSError as error:
            raise RunError(f"The program {command.words[0]} cannot be run: {error.strerror}.") from None

        def drain(pipe: Any, kept: bytearray) -> None:
            with pipe:
                while len(kept) <= MAX_FILE_BYTES and (chunk := pipe.read1()):
                    kept += chunk
                    on_output(chunk)
                if len(kept) > MAX_FILE_BYTES:
                    outcome.fault = f"printed more than {MAX_FILE_BYTES // 10**6} MB"
                    _kill(child)

        streams = [(child.stdout, outcome.output), (child.stderr, outcome.log)]
        readers = [threading.Thread(target=drain, args=stream, daemon=True) for stream in streams]
        try:
            self._watch(child.pid)
            for reader in readers:
                reader.start()
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            outcome.fault, status = f"timed out after {timeout:g} s", 0
        except (
            KeyboardInterrupt
        ):  # pass it on, and allow a moment to clean up: Ninja has to stop its compilers
            _kill(child, "SIGINT")
            for reader in filter(threading.Thread.is_alive, readers):
                reader.join(1)
            raise
        finally:
            _kill(child)
            child.wait()
            self._watch(0)
        for reader in readers:
            reader.join(5)  # a daemon that it started, such as adb's, may keep the pipe open
        if status and not outcome.fault:
            outcome.fault = (
                f"exited with status {status}" if status > 0 else f"crashed: {signal.strsignal(-status)}"
            )
        return outcome

    def _watch(self, group: int) -> None:
        if self.watchdog:
            with suppress(OSError):
                self.watchdog.write(f"{group}\n".encode())


@contextmanager
def launcher() -> Iterator[Launcher]:
    if os.name != "posix":
        yield Launcher(None)
        return
    words = [sys.executable, "-I", "-S", "-c", WATCHDOG]
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        words, bufsize=0, stdin=subprocess.PIPE, start_new_session=True, **quiet
    ) as watchdog:
        yield Launcher(watchdog.stdin)


def _kill(child: subprocess.Popen[bytes], how: str = "SIGKILL") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.Signals[how])
    elif child.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
