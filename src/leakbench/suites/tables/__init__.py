"""Reads CSV, workbooks, Parquet, JSON or a folder as rows of text."""

from leakbench.suites.tables.table import Row, TextTable, read_table

__all__ = ["Row", "TextTable", "read_table"]
