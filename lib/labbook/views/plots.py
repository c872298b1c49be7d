"""Only for copies of the first release's notebooks."""

from labbook.workbook.plots import *  # noqa: F403
