"""One folder for each kind of evaluation."""
