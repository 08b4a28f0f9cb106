"""Whether a change can be pinned on a call, where others were writing too."""

from __future__ import annotations

from collections.abc import Mapping

from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Change
from denial_guard.model._probe import Collection
from denial_guard.recording.attribution._tie import Tie

__all__ = ["Tie", "tie"]


def tie(call: Call, change: Change, sighting: Sighting, collections: Mapping[str, Collection]) -> Tie:
    """How surely `call` made `change`, given that someone else could have. `collections` are those of its source."""
    if sighting.tagged:
        return Tie.EXACT
    from denial_guard.recording.attribution import _ownership  # a store with one writer never needs it

    return _ownership.against_rivals(call, change, sighting, collections)
