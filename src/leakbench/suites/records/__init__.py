"""Reads records: a text or its tokens, with spans, values or tags, under whatever names."""
