"""``python -m mtobs_helpers`` is the `mtobs` command."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
