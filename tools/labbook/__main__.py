"""`python -m labbook` is the `labbook` command."""

from labbook.cli import main

main()
