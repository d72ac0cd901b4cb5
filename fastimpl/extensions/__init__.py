"""Our own methods, which are in neither paper. Each has a folder."""
