"""`python -m pcc_ros.cli`."""

import sys

from pcc_ros.cli import main

if __name__ == "__main__":
    sys.exit(main())
