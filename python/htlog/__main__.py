"""`python -m htlog` is the `htlog` command."""

import sys

from _htlog import main

sys.exit(main())
