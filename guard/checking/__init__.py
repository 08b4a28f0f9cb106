"""One check, from the evidence and the reply to the findings."""
