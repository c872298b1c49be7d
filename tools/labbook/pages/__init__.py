"""Run the notebooks, and turn them into pages."""
