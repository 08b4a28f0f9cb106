"""A model's review of a reply: the evidence as numbered lines, and the verification of what the model cites."""
