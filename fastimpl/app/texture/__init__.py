"""Naming textures from examples: models, galleries, estimators and evaluation."""
