"""The export: a folder of numbered SavedModels."""
