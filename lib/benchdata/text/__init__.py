"""What people make of benchmark output: tables among other text, labels, and tables made by hand."""
