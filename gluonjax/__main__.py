"""`python -m gluonjax`."""

import sys

from gluonjax._cli import main

if __name__ == "__main__":
    sys.exit(main())
