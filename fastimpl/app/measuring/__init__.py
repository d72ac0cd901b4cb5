"""Tables of objects, sizes and features, from image files."""
