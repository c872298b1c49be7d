"""Run one program to its end, and leave none of its processes behind, whatever happens to ours."""

import marshal
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from benchdata.reading import MAX_FILE_BYTES
from benchdata.show.privacy import without_secrets_of
from labbook.errors import RunError
from labbook.llamacpp.commands import Command

# Our process cannot react to a SIGKILL, but its death closes the pipe to this small program.
# That then ends the last process group that it was told of. The group 0 means none.
# The interrupt comes first, since Ninja alone can stop its compilers.
WATCHDOG = """
import os, sys, time
group = int(["0", *sys.stdin.read().split()][-1])
if group:
    os.killpg(group, 2)
    time.sleep(1)
    os.killpg(group, 9)
"""
METER = Path(__file__).with_name("meter.py")
OnOutput = Callable[[bytes], object]


@dataclass
class Outcome:
    """What a program printed, with its secrets masked, and how it failed if it did."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    failure: str | None = None  # follows the program's name in a sentence: "timed out after 2 s"
    has_crashed: bool = False  # a signal ended it
    has_timed_out: bool = False
    peak_mib: float | None = None  # of its largest process, if it was launched with a meter

    def last_lines(self) -> str:
        """Return the end of both streams, indented for a message."""
        lines = []
        for stream in (self.stdout, self.stderr):
            text = stream[-1500:].decode(errors="replace")
            lines += text.strip().splitlines()[-10:]
        return "\n".join(f"  {line}" for line in lines)


def find_program(command: Command) -> str:
    """Return the path of a command's first word."""
    return _find_on_path(command.words[0], command.environment.get("PATH"))


def find_benchmark(command: Command) -> Path:
    """Return the path of the program that does a command's work, behind any wrapper such as taskset."""
    return Path(_find_on_path(command.program, command.variables.get("PATH")))


def _find_on_path(name: str, path: str | None) -> str:
    # Python 3.11 adds no suffix to a name that has a folder.
    program = shutil.which(name, path=path) or shutil.which(f"{name}.exe", path=path)
    if program is None:
        cause = "cannot be run" if os.path.exists(name) else "was not found"  # noqa: PTH110
        raise RunError(f"The program {name} {cause}.")
    return program


class Launcher:
    """Runs each program in a process group of its own, so that all it starts can be stopped with it."""

    def __init__(self, watchdog: IO[bytes] | None) -> None:
        self.watchdog = watchdog

    def launch(
        self, command: Command, timeout: float | None = None, on_output: OnOutput | None = None
    ) -> Outcome:
        """Run a command to its end, or for `timeout` seconds. `on_output` gets its output as it comes."""
        outcome = Outcome()
        status = self._wait_for(_start(command), outcome, timeout, on_output)
        return _completed(outcome, command, status, timeout)

    def launch_with_meter(self, command: Command, timeout: float | None) -> Outcome:
        """Launch a command, and find its peak memory too, where the system tells that."""
        if os.name != "posix":
            return self.launch(command, timeout)
        outcome = Outcome()
        with tempfile.TemporaryFile() as report:
            status = self._wait_for(_start_with_meter(command, report.fileno()), outcome, timeout, None)
            report.seek(0)
            if words := report.read().split():
                status, outcome.peak_mib = int(words[0]), float(words[1])
        return _completed(outcome, command, status, timeout)

    def _wait_for(
        self,
        child: subprocess.Popen[bytes],
        outcome: Outcome,
        timeout: float | None,
        on_output: OnOutput | None,
    ) -> int | None:
        """Collect a child's output in `outcome`. Return its exit status, or None if it timed out."""
        readers = [
            threading.Thread(target=_read_pipe, args=(child, pipe, buffer, on_output), daemon=True)
            for pipe, buffer in [(child.stdout, outcome.stdout), (child.stderr, outcome.stderr)]
        ]
        status = None
        try:
            self._tell_watchdog(child.pid)
            for reader in readers:
                reader.start()
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(timeout)
        except KeyboardInterrupt:
            # Pass it on, and allow a moment to clean up: Ninja has to stop its compilers.
            _kill_group(child, "SIGINT")
            for reader in readers:
                if reader.is_alive():
                    reader.join(1)
            raise
        finally:
            _kill_group(child)
            child.wait()
            self._tell_watchdog(0)
        for reader in readers:
            reader.join(5)  # a daemon that it started, such as adb's, may keep the pipe open
        return status

    def _tell_watchdog(self, group: int) -> None:
        if self.watchdog:
            with suppress(OSError):
                self.watchdog.write(f"{group}\n".encode())


@contextmanager
def open_launcher() -> Iterator[Launcher]:
    """Yield a launcher, with a watchdog process where the system has process groups."""
    if os.name != "posix":
        yield Launcher(None)
        return
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCHDOG],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        yield Launcher(watchdog.stdin)


def _start(command: Command) -> subprocess.Popen[bytes]:
    words = [find_program(command), *command.words[1:]]
    try:
        return _in_own_group(words, env=command.whole_environment, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise RunError(f"The program {command.words[0]} cannot be run: {error.strerror}.") from None


def _start_with_meter(command: Command, report: int) -> subprocess.Popen[bytes]:
    words = [sys.executable, "-I", "-S", str(METER), str(report), find_program(command), *command.words[1:]]
    with tempfile.TemporaryFile() as environment:
        marshal.dump(command.whole_environment, environment)
        environment.seek(0)
        return _in_own_group(words, stdin=environment, pass_fds=[report])


def _in_own_group(words: list[str], **options: Any) -> subprocess.Popen[bytes]:
    # Through pipes, not into files: a program may ignore a full disk, and we must not.
    return subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True, **options
    )


def _completed(outcome: Outcome, command: Command, status: int | None, timeout: float | None) -> Outcome:
    """Say how a launch failed, and mask its secrets. All that any program prints passes through here."""
    if max(len(outcome.stdout), len(outcome.stderr)) > MAX_FILE_BYTES:
        outcome.failure = f"printed more than {MAX_FILE_BYTES // 10**6} MB"
    elif status is None:
        outcome.failure = f"timed out after {timeout:g} s"
        outcome.has_timed_out = True
    elif status > 0:
        outcome.failure = f"exited with status {status}"
    elif status < 0:
        outcome.failure = f"crashed: {signal.strsignal(-status)}"
        outcome.has_crashed = True

    variables = [f"{name}={shlex.quote(value)}" for name, value in command.whole_environment.items()]
    texts = [shlex.join(command.words), *command.words, *variables]
    for stream in (outcome.stdout, outcome.stderr):
        stream[:] = without_secrets_of(texts, bytes(stream))
    return outcome


def _read_pipe(
    child: subprocess.Popen[bytes], pipe: Any, buffer: bytearray, on_output: OnOutput | None
) -> None:
    """Copy a pipe into a buffer. Kill the child if it prints more than we could read back."""
    with pipe:
        while chunk := pipe.read1():
            buffer += chunk
            if on_output:
                on_output(chunk)
            if len(buffer) > MAX_FILE_BYTES:
                _kill_group(child)
                return


def _kill_group(child: subprocess.Popen[bytes], signal_name: str = "SIGKILL") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.Signals[signal_name])
    elif child.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
