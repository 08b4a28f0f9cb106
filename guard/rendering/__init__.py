"""Evidence as text and as data, and what must be kept out of both."""
