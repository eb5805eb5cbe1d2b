"""Estimating recall on unlabelled text, from a sample of passages that people review."""
