"""Entry point for `python -m mvface.app`, which is equivalent to `mvface`."""

from mvface.app.cli.main import main

main()
