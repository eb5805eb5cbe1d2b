"""A quick test of which replacements may keep something of the text that went.

It may doubt too much, which only costs time. It must doubt whatever full alignment would find.
"""
