"""Implements `lucairn`, which calls the Lucairn gateway, and a stand-in for that gateway."""
