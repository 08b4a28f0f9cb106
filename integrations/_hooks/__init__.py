"""Guards coding agents through their clients' hooks."""
