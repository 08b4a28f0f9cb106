"""Whether a change can be pinned on a call, where others were writing too."""

from denial_guard.recording.attribution._tie import Tie
from denial_guard.recording.attribution._weighing import tie, written_by_others

__all__ = ["Tie", "tie", "written_by_others"]
