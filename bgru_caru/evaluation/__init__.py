"""What is found out about a trained model: its baselines, and its explanations."""
