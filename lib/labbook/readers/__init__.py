"""From the output of llama.cpp's tools to measurements.

`files` opens the input, `scanner` hands each line to the module of its tool, and `identity` settles
which set-up, side and launch each row belongs to.
"""

from labbook.readers.files import Source, load, parse, read

__all__ = ["Source", "load", "parse", "read"]
