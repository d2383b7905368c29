"""A loader for each named data set. `bgru_caru.datasets.DATASETS` lists them."""
