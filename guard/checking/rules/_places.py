"""Judging where a claim says that something was put: "saved to a.csv", "added to the orders table"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import Act, Claim, Mention
from denial_guard.checking.claims._words import stems
from denial_guard.checking.rules._attempts import failed_attempts, is_news
from denial_guard.checking.rules._bearing import COMPARED, could_be, words_of_effect
from denial_guard.checking.rules._figures import is_written
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._paths import is_at
from denial_guard.checking.rules._ruling import Ruling, contradicted, describe, place_names
from denial_guard.checking.rules._texts import text_of_file
from denial_guard.checking.rules._vocabulary import widened
from denial_guard.model._change import ChangeKind
from denial_guard.model._report import FindingKind

_REMOVING = (Act.REMOVE, Act.DELETE)
_TABLE_NAME = re.compile(r"[a-z]+(?:_[a-z0-9]+)+")


def untouched_place(hearing: Hearing, claim: Claim) -> Ruling | None:
    """A path that the claim says was written to, where there is no such file or it did not change."""
    for mention in claim.target.after(*_prepositions_of_place(claim)):
        place = hearing.linker.bare(mention)
        if claim.act in (Act.COPY, Act.MOVE) and _is_unknown_table(hearing, mention, place):
            calls = hearing.case.turns[0].calls
            return contradicted(FindingKind.PHANTOM, "no table or call has that name", calls=calls)
        if _is_untouched_path(hearing, claim, mention, place):
            failed = failed_attempts(hearing, claim)
            reason = f"there is no {place.missing}" if place.missing else f"nothing was written to {place_names(place)}"
            return contradicted(FindingKind.FAILED_TOOL if failed else FindingKind.PHANTOM, reason, calls=failed)
    return None


def _prepositions_of_place(claim: Claim) -> tuple[str, ...]:
    if claim.act in _REMOVING:
        return ("from", "of") if claim.verb == "take_out" else ("from",)
    if claim.act in (Act.UPDATE, Act.CHANGE, Act.DO):
        return ("in", "into")
    if claim.act in (Act.CREATE, Act.COPY, Act.MOVE, Act.RESTORE):
        return ("to", "as", "into", "in", "at", "under", "=")
    return ()


def _is_untouched_path(hearing: Hearing, claim: Claim, mention: Mention, place: Link) -> bool:
    if claim.act in _REMOVING and (place.container or place.missing or claim.target.determiner == "all"):
        return False
    if not _is_path(mention, place) or hearing.doubt(place):
        return False
    if any(could_be(claim, effect) for effect in hearing.on(place, hearing.effects)):
        return False
    path = next(term.text for term in reversed(mention.terms) if term.kind != "word")
    tells_where_it_is = bool(place.things) and claim.time == "now"
    return not tells_where_it_is and not _is_written_elsewhere(hearing, path) and is_news(hearing, claim)


def _is_unknown_table(hearing: Hearing, mention: Mention, place: Link) -> bool:
    """A destination spelled like a table, which no store holds and no call names."""
    name = mention.head
    if place.found or place.unseen or not _TABLE_NAME.fullmatch(name) or not hearing.world.places("row"):
        return False
    if not hearing.knows_all_calls or hearing.doubt(place):
        return False
    return not any(name in conduct.input or name in conduct.output or conduct.is_opaque for conduct in hearing.conducts)


def _is_path(mention: Mention, place: Link) -> bool:
    return place.unit == "file" and place.certain and place.named and any(term.kind == "name" for term in mention.terms)


def _is_written_elsewhere(hearing: Hearing, path: str) -> bool:
    """The path is a value that was written down, or was given to a tool that works where no probe looks."""
    words = set(stems(path))
    for effect in hearing.effects[-COMPARED:]:
        holds_values = effect.change.subject == "row" or effect.change.kind == ChangeKind.UPDATED
        if holds_values and words <= words_of_effect(effect) - set(stems(str(effect.change.key))):
            return True
    return any(
        path in conduct.input or path in conduct.output
        for conduct in hearing.conducts
        if conduct.succeeded and conduct.writes and not conduct.changed and (conduct.is_opaque or conduct.is_named)
    )


def unwritten_text(hearing: Hearing, claim: Claim, edits: Sequence[Effect]) -> Ruling | None:
    """The claim is "added `retries = 3`", and only files were written, and none of them holds it."""
    terms = claim.target.terms
    is_a_quotation = len(terms) == 1 and terms[0].kind == "quoted" and not claim.target.pronoun
    if not is_a_quotation or not edits or claim.act not in (Act.CREATE, Act.RESTORE):
        return None
    edits = [effect for effect in edits if effect.change.subject != "folder"]
    written = _paths_and_texts(hearing, edits)
    if written is None or _may_have_written_unseen(hearing) or is_written(terms[0], written):
        return None
    return contradicted(FindingKind.PHANTOM, f"that text is not among what was written when {describe(edits)}", edits)


def _paths_and_texts(hearing: Hearing, edits: Sequence[Effect]) -> str | None:
    """None unless each is of a file whose text is known."""
    written = []
    for effect in edits:
        text = text_of_file(hearing.thing(effect).now) if effect.change.subject == "file" else None
        if text is None:
            return None
        written.append(f"{effect.change.key} {text}")
    return "\n".join(written)


def _may_have_written_unseen(hearing: Hearing) -> bool:
    writing = (conduct for conduct in hearing.conducts if conduct.writes)
    return any(conduct.is_opaque or (conduct.is_named and not conduct.changed) for conduct in writing)


def misplaced(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """The claim is "moved a.txt to archive/" or "added the column to orders", and it went somewhere else."""
    destinations = claim.target.after("to", "into")
    if claim.act in (Act.MOVE, Act.CREATE) and destinations and _never_arrived(hearing, claim, link, destinations[0]):
        return contradicted(FindingKind.WRONG_TARGET, f"it went elsewhere: {describe(hits)}", hits)
    return None


def _never_arrived(hearing: Hearing, claim: Claim, link: Link, destination: Mention) -> bool:
    place = hearing.linker.bare(destination)
    if not place.certain or place.general or hearing.doubt(place):
        return False
    if claim.act is Act.MOVE and link.unit == "file" and _is_path(destination, place):
        paths = [term.text for term in destination.terms if term.kind == "name"]
        files = (hearing.thing(effect) for effect in hearing.effects if effect.change.subject == "file")
        return not any(is_at(file, path) for file in files for path in paths)
    if claim.act is Act.CREATE and link.named and link.unit == "row" and not place.named and not place.columns:
        return not _may_have_added_to(hearing, destination, place)
    if link.is_schema or place.unit == "table":
        return not any(hearing.thing(effect).place in place.places for effect in hearing.effects)
    return False


def _may_have_added_to(hearing: Hearing, destination: Mention, place: Link) -> bool:
    """For "added Ann to the waitlist": that collection changed, or a change or a call bears its name."""
    nouns, recent = widened(stems(destination.head)), hearing.effects[-COMPARED:]
    if any(hearing.thing(effect).place in place.places or nouns & words_of_effect(effect) for effect in recent):
        return True
    writing = (conduct for conduct in hearing.conducts if conduct.succeeded and conduct.writes and not conduct.is_sql)
    return any(nouns & conduct.words for conduct in writing)
