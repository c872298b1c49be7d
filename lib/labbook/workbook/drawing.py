"""The parts of a diagram, where those notebooks look for them."""

from labbook.notebook.drawing import arrow, boxes, caption

__all__ = ["arrow", "boxes", "caption"]
