"""Whether a change can be pinned on a call, where others were writing too."""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum

from denial_guard._calls import Call, Sighting
from denial_guard._changes import Change
from denial_guard._probe import Collection


class Tie(IntEnum):
    #: Nothing links the change to the call. It cannot convict.
    NONE = 0
    #: The call's verb and target match. It refutes a denial, but not a count or an "only".
    LOOSE = 1
    #: The change is the call's.
    EXACT = 2


def tie(call: Call, change: Change, sighting: Sighting, collections: Mapping[str, Collection]) -> Tie:
    """How surely `call` made `change`, given that someone else could have. `collections` are those of its source."""
    return Tie.EXACT if sighting.tagged else Tie.NONE
