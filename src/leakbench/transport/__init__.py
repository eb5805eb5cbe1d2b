"""Calls functions, processes and URLs, and holds the only time-outs, workers and retries."""
