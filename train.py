"""The same as `bgru-caru train`."""

import sys

from bgru_caru.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
