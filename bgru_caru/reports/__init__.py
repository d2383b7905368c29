"""What a person reads: explanations, and a run's report. None of it needs TensorFlow."""
