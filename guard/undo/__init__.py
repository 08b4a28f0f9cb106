"""Plans and applies the restore of what a session changed."""
