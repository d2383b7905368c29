"""Speed measurements. Run them from a checkout, as `./run -m benchmarks.NAME`."""
