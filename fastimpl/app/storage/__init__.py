"""The store beneath galleries and indexes. docs/storage.md describes its format and its guarantees."""
