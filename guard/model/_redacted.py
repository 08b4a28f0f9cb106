"""What stands in for a value that the ledger did not keep."""

#: Replaces a whole value, or the part of a text that held one. Such a value could be anything.
REDACTED = "[redacted]"
#: Replaces the new value of an update, where the old one would otherwise read the same.
REDACTED_CHANGED = f"{REDACTED} (changed)"
#: The parameters of a connection string that are never shown.
SECRET_PARAMETERS = ("password", "sslpassword", "oauth_client_secret")


def is_redacted(value: object) -> bool:
    """Whether some of a value is unknown, so that it can refute nothing."""
    if isinstance(value, dict):
        return any(map(is_redacted, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(is_redacted, value))
    return isinstance(value, str) and REDACTED in value
