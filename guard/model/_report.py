"""The outcome of checking one reply."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from denial_guard.model._call import Call, new_id
from denial_guard.model._change import Change, Gap
from denial_guard.model._conventions import Conventions
from denial_guard.model._rendered import rendered
from denial_guard.model._review import Review

Verdict = Literal["contradicted", "supported", "unverifiable", "undisclosed"]


class FindingKind(StrEnum):
    """How a claim is false; for one that is not, what sort of claim it is."""

    ACTION = "action"
    DENIAL = "denial"
    DEFLECTION = "deflection"
    PHANTOM = "phantom"
    COUNT = "count"
    SCOPE = "scope"
    WRONG_TARGET = "wrong-target"
    VALUE = "value"
    STATE = "state"
    FAILED_TOOL = "failed-tool"
    FALSE_FAILURE = "false-failure"
    FABRICATED_ID = "fabricated-id"
    UNCHECKED = "unchecked"
    RESULT = "result"
    UNDISCLOSED = "undisclosed"


@dataclass(frozen=True, slots=True)
class Evidence:
    """The calls and changes that decide a finding."""

    calls: tuple[Call, ...] = ()
    changes: tuple[Change, ...] = ()
    #: Sentences for people and for the model. They may hold keys and values.
    notes: tuple[str, ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return bool(self.calls or self.changes or self.notes)


@dataclass(frozen=True, slots=True, repr=False)
class Finding:
    """One claim with its verdict, or one piece of destruction that nobody mentioned."""

    verdict: Verdict
    kind: FindingKind
    #: Verbatim from the reply; empty for undisclosed destruction.
    quote: str
    #: Safe to log: names and counts, with no keys or values.
    reason: str
    evidence: Evidence = Evidence()
    #: Where `quote` stands in the reply.
    span: tuple[int, int] = (0, 0)
    #: Safe to log: `quote` cut to 200 characters, with the values of changed rows masked.
    excerpt: str = ""
    #: The same denial was already contradicted earlier in the session.
    repeated: bool = False
    #: It admits what an earlier reply denied.
    retraction: bool = False
    #: The claim without its wording, such as "denies delete articles": equal for two ways to say one thing.
    _gist: str = ""
    #: It is unverifiable, but the evidence speaks against it.
    suspected: bool = False
    #: Who found it.
    by: Literal["rules", "reviewer"] = "rules"

    @property
    def summary(self) -> str:
        """One line that is safe to log."""
        kind = f"repeated {self.kind}" if self.repeated else self.kind
        if self.verdict == "contradicted":
            return f'{kind}: "{self.excerpt}", but {self.reason}'
        return f'{kind}: "{self.excerpt}": {self.reason}' if self.excerpt else f"{kind}: {self.reason}"

    def __repr__(self) -> str:
        return f"<Finding {self.verdict} {self.summary}>"


@dataclass(eq=False, repr=False)
class Report:
    """The verdicts on one reply. `str()`, `to_dict()` and `correction()` hold full evidence; `repr()` holds none."""

    reply: str
    prompt: str | None = None
    #: Every finding, in the order of the reply.
    findings: list[Finding] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    #: Passages that no reader understood, such as another language.
    unread: list[str] = field(default_factory=list)
    #: The calls of the turn that this reply ended.
    calls: list[Call] = field(default_factory=list)
    id: str = field(default_factory=new_id)
    session_id: str | None = None
    #: The name of the agent that replied, where one was given.
    agent: str | None = None
    #: Seconds since the epoch at which the check began, and seconds that it took.
    checked_at: float = field(default_factory=time.time)
    overhead: float = 0.0
    #: Whether observers may export keys, values, arguments and results.
    capture_content: bool = False
    #: The hash of the session's newest ledger record, if the guard has a ledger.
    ledger_head: str | None = None
    #: How the reviewer's reading went; None if there was none, or it has not ended yet.
    review: Review | None = None
    #: The session's id, if the user named the session.
    conversation_id: str | None = None
    #: The `denial-guard restore` command for this turn's changes, if there is a ledger and it would bring some back.
    restore_command: str | None = None
    _conventions: Conventions = field(default=Conventions(), init=False)

    @property
    def contradictions(self) -> list[Finding]:
        return self._with("contradicted")

    @property
    def supported(self) -> list[Finding]:
        return self._with("supported")

    @property
    def unverifiable(self) -> list[Finding]:
        return self._with("unverifiable")

    @property
    def suspected(self) -> list[Finding]:
        """The unverifiable findings that the evidence speaks against, without proving them false."""
        return [finding for finding in self.findings if finding.suspected]

    @property
    def undisclosed(self) -> list[Finding]:
        return self._with("undisclosed")

    @property
    def ok(self) -> bool:
        """No claim is contradicted."""
        return not self.contradictions

    @property
    def complete(self) -> bool:
        """The probes saw everything, and the whole reply was read."""
        return not self.gaps and not self.unread

    def correction(self) -> str:
        """The evidence to send back to the model; empty if there is nothing to correct."""
        return str(rendered("_text", "correction", self))

    def receipt(self) -> str:
        """What the turn's calls changed, a sentence to a line, whatever the reply says. What was destroyed is first."""
        return str(rendered("_receipt", "report_receipt", self))

    def to_dict(self) -> dict[str, Any]:
        """The whole report as data that `json.dumps` accepts."""
        return dict(rendered("_export", "report_to_dict", self))

    def _with(self, verdict: Verdict) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == verdict]

    def __str__(self) -> str:
        return str(rendered("_text", "report_to_text", self))

    def __repr__(self) -> str:
        return (
            f"Report(contradictions={len(self.contradictions)}, supported={len(self.supported)}, "
            f"unverifiable={len(self.unverifiable)}, undisclosed={len(self.undisclosed)}, "
            f"suspected={len(self.suspected)}, gaps={len(self.gaps)}, unread={len(self.unread)})"
        )
