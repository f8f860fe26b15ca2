"""The rulebook and the review of one change. No I/O."""
