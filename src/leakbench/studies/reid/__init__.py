"""Whether a person can still be singled out from what survives."""
