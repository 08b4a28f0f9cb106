"""Calls and reports from records."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import starmap, zip_longest
from typing import Any

from denial_guard.ledger._values import decode
from denial_guard.model._call import Call, Sighting
from denial_guard.model._change import Bucket, Change, ChangeKind, Delta, Gap, bucket_of
from denial_guard.model._errors import CallRefused
from denial_guard.model._redacted import is_redacted
from denial_guard.model._report import Evidence, Finding, FindingKind, Report
from denial_guard.model._review import Review

Data = dict[str, Any]
#: Given the session and the id of a call that ran beside another, returns that call if it can.
FindPeer = Callable[[str | None, str], Call | None]

#: What decoding raises for a record that is not as it was written.
DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
UNFINISHED = "the call was interrupted or is still running in another process, so its changes are unknown"


def decode_call(body: Data, sources: Iterable[str] = (), find_peer: FindPeer = lambda *_: None) -> Call:
    """A call from its finish record, or from its start record with a gap over its own sources and over `sources`."""
    call = Call(
        body["tool"],
        decode(body["arguments"]),
        id=body["id"],
        session_id=body["session_id"],
        conversation_id=body.get("conversation_id"),
        read_only=body["read_only"],
        started_at=body["started_at"],
    )
    if "ended_at" not in body:
        call.gaps = gaps_over([*body["sources"], *sources], UNFINISHED)
        return call
    call.ended_at, call.overhead = body["ended_at"], body["overhead"]
    call.result, call.failed = decode(body["result"]), body.get("failed")
    if error := body["error"]:
        call.error = _error(error["type"], error["base"], decode(error["message"]))
    call.gaps = [Gap(**decode(gap)) for gap in body["gaps"]]
    peers = [_peer(call, find_peer, *peer) for peer in body["peers"]]
    call._sightings = [decode_sighting(sighting, peers) for sighting in body["sightings"]]
    return call


def decode_report(body: Data, find_call: Callable[[str], Call | None]) -> Report:
    report = Report(
        decode(body["reply"]),
        decode(body["prompt"]),
        calls=_calls(body, find_call),
        id=body["id"],
        session_id=body["session_id"],
        conversation_id=body.get("conversation_id"),
        agent=decode(body["agent"]),
        checked_at=body["checked_at"],
    )
    set_verdicts(report, body, find_call)
    return report


def set_verdicts(report: Report, body: Data, find_call: Callable[[str], Call | None]) -> None:
    """From the record of its check, or of a review."""
    report.findings = [_finding(finding, _calls(finding, find_call)) for finding in body["findings"]]
    report.gaps = [Gap(**decode(gap)) for gap in body["gaps"]]
    report.unread = decode(body["unread"])
    report.review = Review(**decode(body["review"])) if "review" in body else None


def _calls(data: Data, find_call: Callable[[str], Call | None]) -> list[Call]:
    return [call for call in map(find_call, data["calls"]) if call is not None]


def gaps_over(sources: Iterable[str], reason: str) -> list[Gap]:
    """Gaps that leave nothing in view."""
    return [Gap(source, reason) for source in dict.fromkeys(sources) or ["ledger"]]


def delta_of(changes: Iterable[Change], tally: dict[Bucket, int]) -> Delta:
    delta = Delta()
    delta.changes, delta._tally = list(changes), tally
    for bucket in map(bucket_of, delta.changes):
        delta._kept[bucket] = delta._kept.get(bucket, 0) + 1
    return delta


def add_late(call: Call, body: Data) -> None:
    """Bring a call up to date with a "late" record."""
    if "gaps" in body:
        call.gaps = [Gap(**decode(gap)) for gap in body["gaps"]]
    if body["sighting"]["tally"] and all(sighting.id != body["sighting"]["id"] for sighting in call._sightings):
        call._sightings.append(decode_sighting(body["sighting"]))


def sightings_in(body: Data) -> list[Data]:
    return [body["sighting"]] if "sighting" in body else list(body.get("sightings", ()))


def decode_tally(data: Data) -> dict[Bucket, int]:
    return {Bucket(source, name, subject, ChangeKind(kind)): n for source, name, subject, kind, n in data["tally"]}


def decode_sighting(data: Data, peers: Sequence[Call] = ()) -> Sighting:
    delta = delta_of(starmap(_change, zip_longest(data["changes"], data.get("exact", ()))), decode_tally(data))
    facts = {name: data[name] for name in ("id", "at", "contested", "tagged", "shared")}
    return Sighting(delta, overlapping=tuple(peers[number] for number in data["overlapping"]), **facts)


def _peer(call: Call, find: FindPeer, id: str, session_id: str | None, tool: str, read_only: bool) -> Call:
    """One whose arguments are unknown is taken to have asked for the same as `call`, so that neither is convicted."""
    known = find(session_id, id) if session_id != call.session_id else None
    if known is None or is_redacted(known.arguments):
        return Call(tool, call.arguments, call.result, id=id, session_id=session_id, read_only=read_only)
    known._sightings = []
    return known


def _change(data: Data, exact: Any = None) -> Change:
    return Change(**decode(data), _exact=decode(exact))


def _finding(data: Data, calls: list[Call]) -> Finding:
    start, end = data["span"]
    return Finding(
        data["verdict"],
        FindingKind(data["kind"]),
        decode(data["quote"]),
        decode(data["reason"]),
        Evidence(tuple(calls), tuple(map(_change, data["changes"])), tuple(decode(data["notes"]))),
        span=(start, end),
        excerpt=decode(data["excerpt"]),
        repeated=data["repeated"],
        retraction=data["retraction"],
        suspected=data.get("suspected", False),
        by=data.get("by", "rules"),
        _gist=decode(data["gist"]),
    )


def _error(name: str, base: str, message: str) -> BaseException:
    """A stand-in with the name, the message and the nearest built-in base of an error. Its module is not imported."""
    kind = _error_type(name, base)
    return kind.__new__(kind, message)


@lru_cache(maxsize=256)
def _error_type(name: str, base_name: str) -> type[BaseException]:
    base = CallRefused if base_name == CallRefused.__name__ else getattr(builtins, base_name, None)
    if not (isinstance(base, type) and issubclass(base, BaseException)) or issubclass(base, BaseExceptionGroup):
        base = Exception
    methods = {
        "__str__": BaseException.__str__,
        "__reduce__": lambda self: (_error, (name, base_name, str(self))),
    }
    return type(name, (base,), methods)
