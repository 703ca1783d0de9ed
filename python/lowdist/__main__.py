"""Runs the command line as `python -m lowdist`."""

import sys

from lowdist.cli import main

if __name__ == "__main__":
    sys.exit(main())
