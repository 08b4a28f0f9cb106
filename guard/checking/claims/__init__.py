"""From the text of a reply to a few small types of claim. Nothing here sees the evidence."""
