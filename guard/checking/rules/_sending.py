"""Judging a claim that something was sent, when some call did send: to whom, by what means, and how many times."""

from __future__ import annotations

import re

from denial_guard.checking.claims._claim import Act, Claim
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._bearing import (
    call_fit,
    tool_fit,
    verb_stem,
)
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._ruling import Ruling, contradicted, listing, tools
from denial_guard.checking.rules._vocabulary import KINDS
from denial_guard.model._call import Call
from denial_guard.model._report import FindingKind

_ADDRESS = re.compile(r"\S+@\S+|\+?[\d ()-]{7,20}")


def missent(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling | None:
    """How the calls that succeeded fall short of the sending that is claimed."""
    if claim.act is not Act.SEND:
        return None
    if wrong := _failed_recipient(hearing, claim):
        return wrong
    if not all(conduct.is_named for conduct in done):
        return None
    return _other_channel(hearing, claim, done) or _too_few_sent(hearing, claim, done)


def _failed_recipient(hearing: Hearing, claim: Claim) -> Ruling | None:
    """The only calls that held the named person's address are calls that failed."""
    for mention in (claim.target, *claim.target.after("to")):
        addresses = _addresses(hearing.linker.bare(mention))
        tried = [
            conduct
            for conduct in hearing.conducts
            if call_fit(claim, conduct) and any(address in conduct.input for address in addresses)
        ]
        if tried and all(conduct.failed for conduct in tried):
            calls = [conduct.call for conduct in tried]
            return contradicted(FindingKind.FAILED_TOOL, f"that call of {tools(calls)} failed", calls=calls)
    return None


def _addresses(person: Link) -> list[str]:
    """The email addresses and phone numbers in the one row that is named."""
    if not (person.certain and person.named and person.unit == "row" and len(person.members) == 1):
        return []
    values = (person.members[0].now or {}).values()
    return [value.casefold() for value in values if isinstance(value, str) and _ADDRESS.fullmatch(value)]


def _other_channel(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling | None:
    """The claim is "I texted her", there is a tool for that, and only an email went out."""
    said = {verb_stem(claim), *(word for term in claim.target.terms[-1:] for word in term.stems)}
    channels = {"sms" if word == "text" else word for word in said} & KINDS["channel"]
    if claim.time != "done" or not hearing.knows_all_calls or any(channels & conduct.words for conduct in done):
        return None
    unused = [tool for tool in hearing.case.tools if channels & set(stems(tool)) and tool_fit(claim, tool)]
    if not unused:
        return None
    calls = [conduct.call for conduct in done]
    return contradicted(FindingKind.PHANTOM, f"{listing(unused)} never succeeded", calls=calls)


def _too_few_sent(hearing: Hearing, claim: Claim, done: list[Conduct]) -> Ruling | None:
    """The claim is "I emailed all three", and one of the calls failed and was not tried again."""
    mentions = (claim.target, *claim.target.after("to"))
    groups = [mention for mention in mentions if mention.determiner == "all" or (mention.quantity and mention.plural)]
    if not groups:
        return None
    quantity = groups[0].quantity
    falls_short = len(done) < quantity.low if quantity else len(done) == 1
    if falls_short and (failed := _left_failed(hearing, claim, done)):
        return contradicted(FindingKind.FAILED_TOOL, f"a call of {tools(failed)} failed", calls=failed)
    return None


def _left_failed(hearing: Hearing, claim: Claim, done: list[Conduct]) -> list[Call]:
    """This turn's failed sendings, if they belong to the same batch as the others and the last was not retried."""
    conducts, best = hearing.conducts, max(call_fit(claim, conduct) for conduct in done)
    failed = [
        conduct for conduct in conducts if conduct.age == 0 and conduct.failed and call_fit(claim, conduct) >= best
    ]
    if not failed:
        return []
    same_batch = conducts.index(failed[-1]) >= conducts.index(done[0]) - len(failed)
    retried = any(conduct.input == failed[-1].input for conduct in done)
    return [conduct.call for conduct in failed] if same_batch and not retried else []
