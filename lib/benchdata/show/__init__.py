"""Tables and plots of measurements and comparisons."""
