"""Makes `bgru_caru/pretrained/english.npz` again. docs/pretraining.md has the method."""
