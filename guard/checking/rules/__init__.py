"""One file for each kind of finding. `_judge` has the list that orders the rules."""
