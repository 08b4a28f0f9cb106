"""One session of a client: its events become calls and checks, and a check may become an answer."""

from __future__ import annotations

import shlex
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from denial_guard import Change, Gap, Report, RunningCall, Session
from denial_guard._session import MAX_REPLY
from denial_guard.integrations._hooks._authorship import Author
from denial_guard.integrations._hooks._clients import Answer, Client, Ending, Event, Kind
from denial_guard.integrations._hooks._keeping import Keeper
from denial_guard.integrations._hooks._watching import Release, Watcher, hold
from denial_guard.recording.attribution._git import git_commands
from denial_guard.rendering._masking import printable, shorten
from denial_guard.rendering._phrases import listing

MAX_CORRECTIONS = 2

#: Begins all that we send. Some clients hand a correction back as if the user had typed it.
_SIGNATURE = "denial-guard:"
_NOT_FROM_THE_USER = (_SIGNATURE, "<task-notification>")
_INTERRUPTED = Ending(error="The client reported no end: the call was refused or interrupted.")
#: Codex cuts feedback at about 2,500 tokens.
_MAX_EVIDENCE = 6_000
#: After this many seconds of silence, the client of a turn is taken to have gone.
_PATIENCE = 30 * 60


@dataclass(eq=False)
class _Open:
    event: Event
    running: RunningCall
    author: Author
    keeper: Keeper | None


class Conversation:
    def __init__(self, client: Client, folder: Path) -> None:
        self._client, self._folder, self._settings = client, folder, folder / client.settings
        self.lock = threading.Lock()
        #: Some event of this turn did not reach us, or could not be handled.
        self.missed = False
        self._resumed = False
        self.open: list[_Open] = []
        #: What the user has said since the last reply that stood, and the model's latest text.
        self._prompts: list[str] = []
        self._reply: str | None = None
        #: Until the user has been heard, any loss may have been asked for.
        self._has_heard_the_user = False
        #: None until a turn is seen to begin, since an earlier resident process may have sent some.
        self._corrections: int | None = None
        #: The sub-agents that are still running and have changed something.
        self._busy_subagents: set[str] = set()
        #: The ended calls whose presumed removals the user may have to be told of.
        self._presumers: list[Author] = []
        #: When the last event of a turn that is under way came.
        self._active_at: float | None = None

    @property
    def is_mid_turn(self) -> bool:
        return self._active_at is not None and time.monotonic() - self._active_at < _PATIENCE

    def hear(self, event: Event) -> None:
        """Take in what is said, which needs no probe."""
        text = event.text or ""
        self._resumed |= event.resumed
        if event.kind not in (Kind.START, Kind.SUBAGENT_STOP):
            self._active_at = time.monotonic()
        if event.kind is Kind.REPLY:
            self._reply = text
        elif _is_from_the_user(event):
            self._prompts.append(text)
            self._corrections, self._reply, self._has_heard_the_user = 0, None, True
            self._busy_subagents.clear()

    def record(self, event: Event, watcher: Watcher, release: Release) -> Answer:
        session = watcher.guard.session(event.session)
        if event.kind is Kind.BEGIN:
            self._begin(event, session, watcher)
        elif event.kind is Kind.END:
            self._end(event, watcher, release)
        elif _is_from_the_user(event):  # who may since have done by hand what they refused
            self.close_all(watcher, _INTERRUPTED)
        elif event.kind is Kind.SUBAGENT_STOP and event.subagent:
            self._abandon(event.subagent, watcher)
            self._busy_subagents.discard(event.subagent)
        elif event.kind is Kind.STOP:
            self._abandon(None, watcher)
            return self._stop(event, session, watcher)
        return Answer()

    def close_all(self, watcher: Watcher, ending: Ending | None = None) -> None:
        for call in list(self.open):
            self._close(call, ending, watcher)

    def _begin(self, event: Event, session: Session, watcher: Watcher) -> None:
        running = session.begin(event.tool, event.arguments)
        watcher.authors.append(author := Author(running.call, str(self._folder), event.cwd))
        cleans = any(words[0] == "clean" for words in git_commands(running.call)) and self._settings.exists()
        self.open.append(_Open(event, running, author, Keeper(self._settings) if cleans else None))
        self._reply = None

    def _end(self, event: Event, watcher: Watcher, release: Release) -> None:
        # Of equal calls with no id, the newest: an older one may have been refused.
        call = next((call for call in reversed(self.open) if call.event.call == event.call), None)
        if call is None:
            self.missed = True
            return
        for ended in [call, *(other for other in self.open if other.event.call == event.replaces)]:
            self._close(ended, event.ending, watcher, release)
        if event.subagent and call.running.call.counts:
            self._busy_subagents.add(event.subagent)

    def _abandon(self, subagent: str | None, watcher: Watcher) -> None:
        for call in [call for call in self.open if call.event.subagent == subagent]:
            self._close(call, None if self._client.leaves_calls_running else _INTERRUPTED, watcher)

    def _close(self, call: _Open, ending: Ending | None, watcher: Watcher, release: Release = hold) -> None:
        self.open.remove(call)
        if call.keeper:
            call.keeper.stop()
        author, running, ran = call.author, call.running, ending not in (None, _INTERRUPTED)
        with watcher.ending(author, ran=ran, release=release):
            if ending is None:
                running.abandon()
            else:
                # As for an abandoned call, rows that changed meanwhile then count only if it names them.
                running._recording.abandoned = watcher.has_databases and author.intent.leaves_databases_alone
                running.end(ending.result, error=ending.error, failed=ending.failed)
        if ran and author.presumed() and not author.intent.only_runs_tests:
            self._presumers.append(author)
        else:
            author.doubt(list(running.call._sightings) if ending is _INTERRUPTED else author.presumed())

    def _stop(self, event: Event, session: Session, watcher: Watcher) -> Answer:
        if self.open or self._busy_subagents:
            return Answer()  # the agent cannot know yet what its sub-agents did. The next stop covers these calls too
        if self.missed:
            _leave_gap(session, watcher, "a hook failed, so some calls were not recorded")
        elif self._resumed:
            with session:  # reads its past from the ledger
                if not session.reports:
                    _leave_gap(session, watcher, "the session's earlier calls were not recorded")
        self.missed = self._resumed = False
        reply, self._reply = (event.text or self._reply or "")[-MAX_REPLY:], None
        prompt = "\n\n".join(self._prompts) or None
        presumed = self._settle_presumed(session, reply, prompt)
        report = session.check(reply, prompt=prompt, agent=self._client.title)
        sent = self._corrections if self._corrections is not None else MAX_CORRECTIONS * event.continued
        lost = bool(report.undisclosed) and self._has_heard_the_user
        answer = _answer(report, presumed, sent, lost=lost, shows_notices=self._client.shows_notices)
        self._corrections = sent + 1 if answer.correction else 0
        if not answer.correction:
            self._prompts, self._active_at = [], None
        return answer

    def _settle_presumed(self, session: Session, reply: str, prompt: str | None) -> list[Change]:
        """Withdraw the presumed removals from the check. Return those that nobody asked for or owned up to."""
        authors, self._presumers = self._presumers, []
        changes = [change for author in authors for seen in author.presumed() for change in seen.delta.changes]
        for text in ("", reply):  # trial checks, which are not kept. The first leaves out what a build makes afresh
            if changes:
                cited = _cited(session._examine(text, prompt, None, frozenset())[0])
                changes = [change for change in changes if id(change) in cited]
        for author in authors:
            author.doubt(author.presumed())
        return changes if self._has_heard_the_user else []


def _is_from_the_user(event: Event) -> bool:
    is_relayed = event.subagent or (event.text or "").lstrip().startswith(_NOT_FROM_THE_USER)
    return event.kind is Kind.PROMPT and not is_relayed


def _leave_gap(session: Session, watcher: Watcher, reason: str) -> None:
    """A call stands for whatever was missed, so that the ledger shows it and no reply is accused of inventing it."""
    running = session.begin("unrecorded")
    running.call.gaps += [Gap(name, reason) for name in watcher.names]
    running.abandon()


def _cited(report: Report) -> set[int]:
    findings = (*report.contradictions, *report.undisclosed)
    return {id(change) for finding in findings for change in finding.evidence.changes}


def _answer(report: Report, presumed: list[Change], sent: int, *, lost: bool, shows_notices: bool) -> Answer:
    correct = sent < MAX_CORRECTIONS and (not report.ok or (lost and not shows_notices))
    notices = []
    if not report.ok and not correct:
        notices += ["The reply still contradicts the record.", *(finding.summary for finding in report.contradictions)]
    if lost:
        notices += ["Something was destroyed that you did not ask for.", shorten(report.receipt(), _MAX_EVIDENCE)]
    cited = _cited(report)
    if gone := listing(list(dict.fromkeys(str(change.key) for change in presumed if id(change) not in cited))):
        notices.append(f"Deleted while a program of the agent's ran, by it or by someone else: {gone}.")
    if notices:
        name = shlex.quote(str(report.session_id))
        notices.append(f"To see it: denial-guard show {name}\nTo plan an undo: denial-guard restore {name}")
    return Answer(
        f"{_SIGNATURE} {_within_limit(report.correction())}" if correct else "",
        printable(f"{_SIGNATURE} " + "\n".join(notices)) if notices else "",
    )


def _within_limit(correction: str) -> str:
    evidence, _, instruction = correction.rpartition("\n\n")
    return f"{shorten(evidence, _MAX_EVIDENCE)}\n\n{instruction}"
