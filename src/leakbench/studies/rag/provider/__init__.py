"""The stand-in model provider that the app calls during a run."""
