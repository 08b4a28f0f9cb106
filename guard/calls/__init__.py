"""What a call's own arguments and result say: its SQL, its shell commands, its verb, and whether it failed."""
