"""`files check`: finds hidden text in files that come with no answers."""
