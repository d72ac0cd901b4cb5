"""Input checks, array types and records that both packages share."""
