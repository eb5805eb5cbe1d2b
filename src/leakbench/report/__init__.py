"""The `Document` model of a result, and one renderer for each format. It knows no study."""
