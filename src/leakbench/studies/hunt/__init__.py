"""Searching for the inputs that make a redactor leak."""
