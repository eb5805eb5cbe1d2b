"""A user's file as rows of text: CSV, workbooks, Parquet, JSON or a folder."""

from leakbench.suites.tables.table import Row, TextTable, read_table

__all__ = ["Row", "TextTable", "read_table"]
