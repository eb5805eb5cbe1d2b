"""What a model says once it has read the redacted text."""
