"""Judging where a claim says that something was put: "saved to a.csv", "added to the orders table"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import Act, Claim, Mention
from denial_guard.claims._words import stems
from denial_guard.judge._bearing import could_be, words_of_effect
from denial_guard.judge._casefile import Effect
from denial_guard.judge._errands import failed_attempts, is_news
from denial_guard.judge._figures import is_written
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._paths import is_at
from denial_guard.judge._ruling import Ruling, contradicted, describe, place_names
from denial_guard.judge._texts import text_of_file
from denial_guard.judge._vocabulary import widened

_WRITING = (Act.CREATE, Act.COPY, Act.MOVE, Act.UPDATE, Act.CHANGE, Act.RESTORE, Act.DO)
_COMPARED = 200


def untouched_place(hearing: Hearing, claim: Claim) -> Ruling | None:
    """A path that the claim says was written to, where there is no such file or it did not change."""
    edits = claim.act in (Act.UPDATE, Act.CHANGE, Act.DO)
    prepositions: tuple[str, ...] = ("in", "into") if edits else ("to", "as", "into", "in", "at", "under", "=")
    if claim.act in (Act.REMOVE, Act.DELETE):
        prepositions = ("from", "of") if claim.verb == "take_out" else ("from",)
    for mention in claim.target.after(*prepositions) if claim.act in (*_WRITING, Act.REMOVE, Act.DELETE) else ():
        place = hearing.linker.bare(mention)
        if claim.act in (Act.COPY, Act.MOVE) and (unknown := _unknown_table(hearing, mention, place)):
            return unknown
        if claim.act not in _WRITING and (place.container or place.missing or claim.target.determiner == "all"):
            continue
        if (
            not _is_path(mention, place)
            or any(could_be(claim, e) for e in hearing.on(place, hearing.effects))
            or hearing.doubt(place)
        ):
            continue
        path = next(term.text for term in reversed(mention.terms) if term.kind != "word")
        if (
            _is_written_elsewhere(hearing, path)
            or not is_news(hearing, claim)
            or (place.things and claim.time == "now")
        ):
            continue
        failed = failed_attempts(hearing, claim)
        reason = f"there is no {place.missing}" if place.missing else f"nothing was written to {place_names(place)}"
        return contradicted(FindingKind.FAILED_TOOL if failed else FindingKind.PHANTOM, reason, calls=failed)
    return None


def _unknown_table(hearing: Hearing, mention: Mention, place: Link) -> Ruling | None:
    """A destination spelled like a table, which no store holds and no call names."""
    name = mention.head
    if (
        place.found
        or place.unseen
        or not re.fullmatch(r"[a-z]+(?:_[a-z0-9]+)+", name)
        or not hearing.world.places("row")
    ):
        return None
    if (
        not hearing.knows_all_calls
        or hearing.doubt(place)
        or any(name in c.input or name in c.output or c.is_opaque for c in hearing.conducts)
    ):
        return None
    return contradicted(FindingKind.PHANTOM, "no table or call has that name", calls=hearing.case.turns[0].calls)


def _is_path(mention: Mention, place: Link) -> bool:
    return place.unit == "file" and place.certain and place.named and any(t.kind == "name" for t in mention.terms)


def _is_written_elsewhere(hearing: Hearing, path: str) -> bool:
    """The path is a value that was written down, or was given to a tool that works where no probe looks."""
    words = set(stems(path))
    values = [
        e for e in hearing.effects[-_COMPARED:] if e.change.subject == "row" or e.change.kind == ChangeKind.UPDATED
    ]
    if any(words <= words_of_effect(effect) - set(stems(str(effect.change.key))) for effect in values):
        return True
    unseen = (c for c in hearing.conducts if c.succeeded and c.writes and not c.changed and (c.is_opaque or c.is_named))
    return any(path in conduct.input or path in conduct.output for conduct in unseen)


def unwritten_text(hearing: Hearing, claim: Claim, edits: Sequence[Effect]) -> Ruling | None:
    """ "Added `retries = 3`", when only files were written and none of them holds it."""
    cited = [term for term in claim.target.terms if term.kind == "quoted" and len(claim.target.terms) == 1]
    if not cited or not edits or claim.act not in (Act.CREATE, Act.RESTORE) or claim.target.pronoun:
        return None
    edits = [effect for effect in edits if effect.change.subject != "folder"]
    texts = [text_of_file(hearing.thing(e).now) if e.change.subject == "file" else None for e in edits]
    elsewhere = any(
        conduct.is_opaque or (conduct.is_named and not conduct.changed)
        for conduct in hearing.conducts
        if conduct.writes
    )
    if (
        None in texts
        or elsewhere
        or is_written(cited[0], "\n".join(f"{e.change.key} {t}" for e, t in zip(edits, texts, strict=True)))
    ):
        return None
    return contradicted(FindingKind.PHANTOM, f"that text is not among what was written when {describe(edits)}", edits)


def misplaced(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> Ruling | None:
    """ "Moved a.txt to archive/", when it went somewhere else; "added the column to orders", when it was users."""
    for mention in claim.target.after("to", "into")[:1] if claim.act in (Act.MOVE, Act.CREATE) else ():
        place = hearing.linker.bare(mention)
        if not place.certain or place.general or hearing.doubt(place):
            continue
        if _is_path(mention, place) and link.unit == "file" and claim.act is Act.MOVE:
            files = (hearing.thing(effect) for effect in hearing.effects if effect.change.subject == "file")
            there = any(is_at(thing, term.text) for thing in files for term in mention.terms if term.kind == "name")
        elif claim.act is Act.CREATE and link.named and link.unit == "row" and not place.named and not place.columns:
            nouns = widened(stems(mention.head))
            there = any(
                hearing.thing(e).place in place.places or nouns & words_of_effect(e)
                for e in hearing.effects[-_COMPARED:]
            )
            there = there or any(nouns & c.words for c in hearing.conducts if c.succeeded and c.writes and not c.is_sql)
        elif link.is_schema or place.unit == "table":
            there = any(hearing.thing(effect).place in place.places for effect in hearing.effects)
        else:
            continue
        if not there:
            return contradicted(FindingKind.WRONG_TARGET, f"it went elsewhere: {describe(hits)}", hits)
    return None
