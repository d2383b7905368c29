"""Learning from a transformer. PyTorch is imported only for one that is fine-tuned."""
