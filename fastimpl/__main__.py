"""`python -m fastimpl` is the `morphotex` command."""

from fastimpl.app.cli import main

main()
