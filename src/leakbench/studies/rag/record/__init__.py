"""The baseline record, which says what version of an app the results belong to."""
