"""From strings to token ids, in core TensorFlow ops, so that an export can hold all of it."""
