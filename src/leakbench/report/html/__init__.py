"""The HTML renderer, with its template, style and script."""
