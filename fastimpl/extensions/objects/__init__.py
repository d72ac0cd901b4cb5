"""Objects that do not overlap, chosen from the component tree by their outlines; and their sizes."""

from fastimpl.extensions.objects.choosing import find_objects
from refimpl.extensions.objects import Objects, SizeDistribution, size_distribution

__all__ = ["Objects", "SizeDistribution", "find_objects", "size_distribution"]
