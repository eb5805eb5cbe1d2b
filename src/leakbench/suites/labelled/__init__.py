"""Reads other tools' labelled files as `LabelledDocument`s, with one module for each format."""
