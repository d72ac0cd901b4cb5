"""Objects that do not overlap, chosen from the component tree by their outlines; and their sizes."""

from refimpl.extensions.objects.choosing import find_objects
from refimpl.extensions.objects.records import Objects, SizeDistribution
from refimpl.extensions.objects.sizes import size_distribution

__all__ = ["Objects", "SizeDistribution", "find_objects", "size_distribution"]
