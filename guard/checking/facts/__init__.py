"""The few facts of a turn, and which of them a phrase can mean."""
