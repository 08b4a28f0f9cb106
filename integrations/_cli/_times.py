"""Ages and moments, as they are typed in options."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime, timedelta

from denial_guard.model._errors import UsageError

_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "week": 604_800}


def seconds_in(age: str) -> float | None:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s?(?: ago)?", age.strip().lower())
    # A bare "m" is refused: whoever means months would prune all but the last minutes.
    units = [n for name, n in _SECONDS.items() if match and match[2] != "m" and name.startswith(match[2])]
    return float(match[1]) * units[0] if match and units else None


def moment(option: str, text: str, *, end_of_day: bool = False) -> float:
    """Seconds since the epoch, from an age or an ISO 8601 time, which is in UTC unless it says otherwise."""
    if (age := seconds_in(text)) is not None:
        return max(time.time() - age, 0)
    try:
        parsed = datetime.fromisoformat(text.strip())
        is_day = len(text.strip()) <= len("2025-01-31")
        return (parsed.replace(tzinfo=parsed.tzinfo or UTC) + timedelta(days=end_of_day and is_day)).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(f"{option} takes an age or a time, such as 2h or 2025-01-31T14:00, not {text!r}.") from None
