"""Computes rates, their intervals, and scores under other benchmarks' conventions."""
