"""The data-flow register, in which a team declares where identifiers may go."""
