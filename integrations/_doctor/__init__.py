"""What `denial-guard doctor` finds out about each kind of store. Nothing here writes to one."""
