"""Testing an LLM gateway from both sides: what it forwards, and what it hands back."""
