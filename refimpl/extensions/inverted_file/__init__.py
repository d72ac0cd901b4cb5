"""The loops of an index's inverted file: exact search among some rows, and short codes."""

from refimpl.extensions.inverted_file.candidates import nearest_candidates
from refimpl.extensions.inverted_file.ranges import nearest_l1_within

__all__ = ["nearest_candidates", "nearest_l1_within"]
