"""Repeat an experiment from its recipe."""
