"""Holds the code that runs beside a Python redactor, perhaps in the user's own interpreter.

leakbench is not installed there. So these modules import only the standard library, their engine
and, by relative imports, each other, and they keep to Python 3.9.
"""
