"""Models with random weights, for replays and for the check."""
