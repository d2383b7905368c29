"""`bgru_caru.layers` under a short name, for work in a checkout."""

from bgru_caru.layers import *  # noqa: F403
