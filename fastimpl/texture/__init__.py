"""Texture description and classification (Timofte and Van Gool 2012)."""

__all__: list[str] = []
