"""From the output of llama.cpp's tools to measurements."""

from labbook.readers.files import Source, load, parse, read

__all__ = ["Source", "load", "parse", "read"]
