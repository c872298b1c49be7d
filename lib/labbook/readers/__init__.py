"""From the output of llama.cpp's tools to measurements."""

from labbook.readers.files import Source, load, read

__all__ = ["Source", "load", "read"]
