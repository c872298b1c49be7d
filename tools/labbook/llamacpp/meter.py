"""Run a program, and report its exit status and peak memory: python meter.py REPORT_FD PROGRAM ARGUMENTS.

The program's environment comes on standard input. This small process stands in between because a child's
peak is never below the size of its parent.
"""

import marshal
import os
import signal
import sys

if __name__ == "__main__":
    report, words = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(report, False)
    environment = marshal.loads(sys.stdin.buffer.read())
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        child = os.posix_spawn(words[0], words, environment, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
    except OSError as error:
        sys.exit(f"The program {words[0]} cannot be run: {error.strerror}.")
    _, status, usage = os.wait4(child, 0)
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    os.write(report, f"{os.waitstatus_to_exitcode(status)} {peak_mib}".encode())
