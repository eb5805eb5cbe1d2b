"""The `files` study: what a redacted PDF, Word file, spreadsheet or image still holds."""
