"""A record, and the hashes that link it to those before it in its session."""

from __future__ import annotations

import hashlib
import json
from typing import Literal, NamedTuple

FORMAT_VERSION = 1

Kind = Literal["start", "finish", "late", "images", "check", "review"]

_MAX_ID = 200


class Entry(NamedTuple):
    """One record, as it is stored. Every text in it is ASCII, which any database holds unchanged."""

    session: str
    kind: Kind
    #: The id of the call, the late sighting or the report; for images and reviews, two ids around a colon.
    id: str
    #: Microseconds since the epoch.
    at: int
    #: JSON with the few names and counts that listings need.
    summary: str
    #: JSON with everything.
    body: str

    def digest(self) -> str:
        return _sha256("\n".join(map(str, self)))


def link(previous: str, digest: str) -> str:
    """The hash of a record, from that of the one before it, which is "" for the first."""
    return _sha256(previous + digest)


def session_key(session_id: str) -> str:
    """A session's id as it is stored: with JSON's escapes, and short enough for any index."""
    if len(session_id) > _MAX_ID:
        session_id = f"{session_id[: _MAX_ID // 2]}...{_sha256(session_id)}"
    return json.dumps(session_id)[1:-1]


def chain_of(session_id: str | None, own_id: str) -> str:
    """The session under which a call or report is stored. One that has none gets a chain of its own."""
    return f"call:{own_id}" if session_id is None else session_key(session_id)


def session_name(key: str) -> str:
    try:
        return str(json.loads(f'"{key}"'))
    except ValueError:
        return key


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
