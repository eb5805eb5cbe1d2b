"""Coverage-guided fuzzing of the readers. See CONTRIBUTING.md."""
