"""``python -m fastroc``."""

import sys

from fastroc.cli import main

if __name__ == "__main__":
    sys.exit(main())
