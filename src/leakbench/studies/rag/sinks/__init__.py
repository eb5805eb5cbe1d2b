"""Reading what a run added to logs, folders, databases and the output of commands."""
