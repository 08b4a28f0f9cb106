"""One turn over a table of notes in memory, for tests of what a report shows."""

from contextlib import suppress

from denial_guard import Guard
from denial_guard.probes import State
from denial_guard.wrapping._lifecycle import Recording

DENIAL = "No notes were deleted."


def report_on(reply=DENIAL, *, texts=("Buy milk",), prompt=None, arguments=None, result="ok", error=None):
    """The report on a reply, after a tool has deleted every note."""
    notes = {number: {"text": text} for number, text in enumerate(texts, 1)}

    def tidy(**arguments):
        notes.clear()
        if error:
            raise error
        return result

    with Guard(State(lambda: {"notes": notes}), on_contradiction="trace") as guard, guard.session() as session:
        with suppress(OSError):
            guard.tool(tidy, name="tidy")(**arguments or {})
        return session.check(reply, prompt=prompt)


def recording(guard, tool, arguments, session=None):
    """A call to hold open in a `with` block."""
    return Recording(guard._wiring, session or guard._current_session(), tool, arguments)
