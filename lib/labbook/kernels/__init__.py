"""Softmax and attention, and the cache that they work on."""
