"""Following canaries through a retrieval app."""
