"""`python -m irl` is the `irl` command."""

from irl.cli import main

main()
