"""Makes fake values, and plants them in text."""
