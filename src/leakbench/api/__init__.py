"""The jobs that work on any study's folder, and those that make suites and settings."""
