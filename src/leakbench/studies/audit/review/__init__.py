"""The page on which a person marks the identifiers in an audit's passages."""
