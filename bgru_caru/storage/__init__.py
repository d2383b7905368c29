"""Our own files: where they go, writing them whole, and checked downloads."""
