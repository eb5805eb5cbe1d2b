"""Planting canaries, finding them again, and keeping them out of shared output."""
