"""Learning from a transformer. Only `teacher` and `fine_tuning` need PyTorch."""
