"""Neighbours, votes and ranking measures."""

__all__: list[str] = []
