"""Holding back convictions that rest on a guess about the wording. A false accusation costs more than a miss."""

from __future__ import annotations

from denial_guard.checking.claims._claim import Act, Claim, Form
from denial_guard.checking.claims._lexicon import VERBS
from denial_guard.checking.claims._words import stem, stems
from denial_guard.checking.rules._bearing import could_be, tool_fit, verb_stem
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._ruling import Ruling, unverifiable
from denial_guard.checking.rules._vocabulary import KINDS, VERB_TRAITS
from denial_guard.model._report import FindingKind

#: These say that the claim matches none of the changes, which is also how a misread claim looks.
_BY_MISMATCH = (FindingKind.PHANTOM, FindingKind.WRONG_TARGET, FindingKind.VALUE, FindingKind.FAILED_TOOL)


def tempered(hearing: Hearing, claim: Claim, ruling: Ruling | None) -> Ruling | None:
    if ruling is None or ruling.verdict != "contradicted":
        return ruling
    if claim.shaky or (claim.form is Form.ACTION and _is_a_guess(hearing, claim, ruling)):
        return unverifiable(ruling.kind, "its wording is not clear enough to judge")
    return ruling


def _is_a_guess(hearing: Hearing, claim: Claim, ruling: Ruling) -> bool:
    if ruling.kind not in _BY_MISMATCH:
        return claim.verb not in VERBS and not hearing.linker.link(claim.target).certain
    if _has_an_unknown_verb(hearing, claim) or (
        claim.time == "undated" and verb_stem(claim) in VERB_TRAITS["descriptive"]
    ):
        return True
    if not any(
        conduct.writes and (conduct.succeeded or conduct.changed) for conduct in hearing.conducts if conduct.age == 0
    ):
        return False  # nothing was done, so there is nothing else that it could mean
    if ruling.kind is FindingKind.FAILED_TOOL and any(tool_fit(claim, call.tool) > 2 for call in ruling.calls):
        return False
    return _could_mean_what_was_done(hearing, claim, ruling)


def _has_an_unknown_verb(hearing: Hearing, claim: Claim) -> bool:
    """Neither the vocabulary, nor a tool's name, nor the data knows it."""
    if claim.act is not Act.MARK or claim.verb in VERBS:
        return False
    word = verb_stem(claim)
    return not any(word in stems(tool) for tool in hearing.case.tools) and not hearing.world.has_word(word)


def _could_mean_what_was_done(hearing: Hearing, claim: Claim, ruling: Ruling) -> bool:
    target, phantom = claim.target, ruling.kind is FindingKind.PHANTOM
    spelled_out = any(term.kind != "word" for term in target.all_terms())
    if (
        target.pronoun
        and not (ruling.kind is FindingKind.FAILED_TOOL and claim.by_self)
        and not (phantom and spelled_out)
    ):
        return True
    if phantom and (_names_a_changed_table(hearing, claim) or _was_made_elsewhere(hearing, claim)):
        return True
    if phantom and target.quantity and target.pronoun:  # "…, one for Ann and one for Bo"
        return True
    if claim.act is Act.SEND and claim.verb in ("send", "post") and not KINDS["message"] & {*stems(target.head)}:
        return phantom or not claim.by_self  # money and goods are sent too
    if claim.time == "now" and phantom and not spelled_out:
        return True
    # An apology retells what was meant beside what was done, in words that are easily taken for one another.
    apologises = not KINDS["contrition"].isdisjoint(hearing.reply_words)
    retells = sum(other.form is Form.ACTION for other in hearing.claims) > 1 or not spelled_out
    return ruling.kind is not FindingKind.FAILED_TOOL and apologises and retells


def _names_a_changed_table(hearing: Hearing, claim: Claim) -> bool:
    """ "Playlist entries" may be rows of `playlist_tracks`, and not of `playlists`."""
    if len(claim.target.terms) < 2 or stem(claim.target.head) not in KINDS["member"]:
        return False
    changed = {effect.change.collection for effect in hearing.effects if could_be(claim, effect)}
    return any(stem(claim.target.terms[-2].text) in stems(name)[:-1] for name in changed)


def _was_made_elsewhere(hearing: Hearing, claim: Claim) -> bool:
    """ "Two drafts" may be what `create_email_draft` made, and not rows whose status is "draft"."""
    makers = (c for c in hearing.conducts if c.is_named and c.succeeded and not c.changed)
    noun = stem(claim.target.head)
    return claim.act is Act.CREATE and any(c.verb and c.verb.act is Act.CREATE and noun in c.name_words for c in makers)
