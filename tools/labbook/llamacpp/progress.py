"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import threading

from tqdm import tqdm

from labbook.messages import say

BAR_FORMAT = "{desc} |{bar:30}| {n}/{total}, {remaining} left"
LOG_FORMAT = "{desc} {n}/{total}, {remaining} left"
SECONDS_BETWEEN_LOG_LINES = 20


class Progress(tqdm):
    """A tqdm bar that does nothing between its updates, and writes only whole lines to a log."""

    monitor_interval = 0  # tqdm's monitor thread would run during a launch

    def __init__(self, name: str, total: int, done: int = 0) -> None:
        self.in_terminal = sys.stderr.isatty()
        super().__init__(
            desc=name,
            total=total,
            initial=done,
            bar_format=BAR_FORMAT if self.in_terminal else LOG_FORMAT,
            mininterval=0 if self.in_terminal else SECONDS_BETWEEN_LOG_LINES,
            miniters=1,
            smoothing=0,  # the two sides may differ in speed, so go by the mean of all launches
            leave=False,
        )

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        """Draw the bar, or log a line. tqdm passes an empty `msg` to erase the bar."""
        if self.in_terminal:
            return bool(super().display(msg, pos))
        if msg is None and self.n > self.initial:
            print(self, file=sys.stderr)
        return False

    def print_note(self, note: str) -> None:
        """Print a line above the bar."""
        if self.in_terminal:
            self.write(note, file=sys.stderr)
        else:
            say(note)


Progress.set_lock(threading.RLock())  # tqdm's own lock can start a helper process of multiprocessing
