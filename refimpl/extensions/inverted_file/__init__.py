"""The loops of an index's inverted file: exact search in ranges of rows, and short codes."""

from refimpl.extensions.inverted_file.ranges import nearest_l1_within

__all__ = ["nearest_l1_within"]
