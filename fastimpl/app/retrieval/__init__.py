"""Finding pictures of the same object or scene: indexes, search and evaluation."""
