"""The same as `bgru-caru eval`."""

import sys

from bgru_caru.cli import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
