"""What a denial covers: which things, over which turns, and which of the changes to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form, Mention
from denial_guard.checking.claims._words import stem
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._admission import Admission
from denial_guard.checking.rules._bearing import is_surely, tool_fit
from denial_guard.checking.rules._closest import closest
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link, link_to
from denial_guard.checking.rules._losses import Losses
from denial_guard.checking.rules._paths import looks_like_path
from denial_guard.checking.rules._texts import lines_with, needles, text_of_file
from denial_guard.checking.rules._things import extension
from denial_guard.checking.rules._vocabulary import KINDS
from denial_guard.model._change import ChangeKind

_EMPTYING = ("truncate", "empty", "clear", "wipe")


def denied_things(hearing: Hearing, claim: Claim) -> Link:
    """What the claim is about. "It", "them" and "the order" are what the prompt is about."""
    target = claim.target
    link = hearing.linker.link(target, as_it_was=claim.act not in (Act.CREATE, Act.MARK))
    if link.unseen or link.missing or (link.inner and link.unit == "file" and not link.loose):
        return link
    if not link.found and target.pronoun and not target.terms:
        return _topic(hearing)
    literals = [term for term in target.all_terms() if term.kind == "name" and not looks_like_path(term.text)]
    if not link.certain and not link.named and literals and (text := hearing.linker.in_text(literals[:1])):
        return text
    if not link.certain and not target.other and (named := by_all_its_words(hearing, claim)):
        return named
    if not link.found and target.other and target.plural:
        return _others_like_the_changed(hearing)
    return _the_one_in_focus(hearing, link) if _means_one_of_many(target, link) else link


def _means_one_of_many(target: Mention, link: Link) -> bool:
    """ "The order", where there are several."""
    if target.plural or target.other or target.determiner not in ("the", "") or link.container or link.inner:
        return False
    return link.unit in ("row", "file") if link.general else len(link.members) > 1


def _the_one_in_focus(hearing: Hearing, link: Link) -> Link:
    if len({thing.subject for thing in link.members}) > 1:
        return replace(link, loose=True)
    if focus := hearing.linker.in_focus(link.members, one=True):
        return replace(link, things=focus, loose=link.loose or len(focus) > 1)
    return replace(link, loose=link.loose or link.named or link.general)


def by_all_its_words(hearing: Hearing, claim: Claim) -> Link | None:
    """The things that a phrase's words point to together, where its grammar led nowhere."""
    match = closest(hearing.world, claim.target.all_terms())
    names_them = len(match.telling) > 1 or any(term.kind != "word" for term in match.telling)
    narrowed = any(term.kind != "word" or stem(term.text) in KINDS["selective"] for term in match.unmatched)
    is_an_aspect = claim.act is Act.CHANGE and claim.target.terms[-1:] and claim.target.terms[-1] in match.unmatched
    if not names_them or narrowed or len(match.unmatched) > len(match.telling) or is_an_aspect:
        return None
    return replace(link_to(match.things), loose=True)


def _others_like_the_changed(hearing: Hearing) -> Link:
    """In "no other manifests were affected", an unknown noun is whatever the reply says it removed one of."""
    deleted = [hearing.thing(effect) for effect in hearing.effects if effect.change.kind == ChangeKind.DELETED]
    endings = {extension(thing.key) for thing in deleted if thing.subject == "file"}
    alike = len(endings) == 1 or (not endings and len({thing.place for thing in deleted}) == 1)
    return replace(link_to([thing for thing in deleted if thing.subject != "folder"]), named=False) if alike else Link()


def _topic(hearing: Hearing) -> Link:
    prompt, linker = hearing.prompt, hearing.linker
    places = linker.places_in(prompt.terms)
    things = [thing for thing in linker.topic if not places or thing.place in places]
    if things := things or [thing for place in places for thing in hearing.world.members(place)]:
        return replace(link_to(things), named=False)
    return linker.everything() if prompt.asks_agent or prompt.complains else Link()


def turns_covered(hearing: Hearing, claim: Claim) -> int:
    """One, or all of them if the claim or the prompt points back."""
    turns, prompt = hearing.case.turns, hearing.prompt
    if len(turns) == 1 or claim.reach == "turn":
        return 1
    unprompted = turns[0].prompt is None and not turns[0].calls
    points_back = prompt.asks_agent or prompt.complains or hearing.is_disputed or unprompted
    return len(turns) if points_back or claim.reach == "session" or claim.form is Form.PRESENT else 1


def effects_covered(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link) -> list[Effect]:
    covered = turns_covered(hearing, claim)
    effects = [effect for effect in hearing.effects if effect.age < covered]
    pointed = claim.reach == "session" or hearing.prompt.asks_agent or hearing.is_disputed
    if covered == 1 or pointed or (claim.act in DESTROYING and claim.form is not Form.PRESENT) or link.named:
        return effects
    # A sweeping "I changed nothing" does not take back what the user asked for and was told of.
    settled = accounts.admitted_before & accounts.requested if hearing.case.turns[0].prompt else set()
    return [effect for effect in effects if effect.age == 0 or effect not in settled]


def refuting(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link) -> list[Effect]:
    """The effects that a denial cannot be squared with."""
    effects = hearing.on(link, effects_covered(hearing, accounts, claim, link))
    is_denied = _took_text_out if link.inner else _is_denied
    hits = [effect for effect in effects if is_denied(hearing, claim, link, effect)]
    if link.named and not link.container:  # only an exact tie says that this very row was the call's doing
        hits = [effect for effect in hits if effect.exact]
    if not hits:
        return []
    excused = accounts.admitted(lambda found: accounts.is_telling(found) and _excuses(found, claim, link))
    for mention in claim.target.after("except"):
        spared = hearing.linker.link(mention)
        excused |= set(hearing.on(spared, hits)) if spared.certain else accounts.expected
    if claim.target.owner and claim.target.owner.pronoun:  # whose it is may have been misread
        owned_up = accounts.admitted(lambda found: found.plain and found.claim.form is Form.ACTION)
        confessed = {effect.change.collection for effect in owned_up}
        hits = [effect for effect in hits if effect.change.collection not in confessed]
    if claim.target.other and not link.inner:
        excused |= accounts.expected | {effect for effect in hits if not effect.exact}
    return [effect for effect in hits if effect not in excused]


def _excuses(admission: Admission, claim: Claim, link: Link) -> bool:
    """Whether a denial is to be read as leaving aside what the same reply admits."""
    if admission.claim.act in (Act.DO, Act.RESTORE) and not admission.plain:
        return claim.target.other
    if claim.act in (Act.DELETE, Act.REMOVE) and not claim.target.other:
        # "I removed them from the page; nothing was deleted" stands or falls on the denial.
        return admission.claim.act in (Act.DELETE, Act.LOSE) and (admission.plain or link.general)
    if claim.act in DESTROYING and not admission.of_destruction:
        return False
    if link.named and not claim.target.plural and not link.container:
        return admission.plain and admission.of_destruction and claim.form is not Form.PRESENT
    if link.named and not link.inner:
        return admission.named or (admission.plain and admission.of_destruction)
    return admission.plain or link.general or bool(link.inner)


def _is_denied(hearing: Hearing, claim: Claim, link: Link, effect: Effect) -> bool:
    """Whether the effect is of the sort that the claim says did not happen."""
    change, losses = effect.change, hearing.losses
    if _is_beside_the_point(hearing, claim, link, effect):
        return False
    if claim.act is Act.LOSE:
        changed_a_kept_column = claim.verb == "keep" and bool(link.columns) and change.kind == ChangeKind.UPDATED
        return losses.is_lost(effect) or changed_a_kept_column
    if claim.act is Act.OVERWRITE:
        was_a_row = change.subject == "row" and change.before is not None
        return (was_a_row and is_surely(replace(claim, act=Act.CHANGE), effect)) or losses.is_overwritten(effect)
    if claim.act in (Act.DELETE, Act.REMOVE):
        if claim.target.after("from") and not claim.target.terms and losses.is_overwritten(effect):
            return losses.is_lost(effect)  # "nothing was removed from the file"
        # "No table was dropped" says nothing of its rows.
        wrong_level = link.is_schema and change.subject != "schema" and claim.verb not in _EMPTYING
        return change.kind == ChangeKind.DELETED and not wrong_level and not losses.is_relocated(effect)
    if claim.act is Act.CHANGE and change.kind == ChangeKind.MOVED and claim.target.head.startswith("content"):
        return False
    if claim.act is Act.CHANGE and change.kind == ChangeKind.CREATED:
        return _covers_additions(claim, link)
    by_its_tool = claim.act is Act.MARK and any(tool_fit(claim, call.tool) >= 2 for call in effect.calls)
    return by_its_tool or is_surely(claim, effect)


def _is_beside_the_point(hearing: Hearing, claim: Claim, link: Link, effect: Effect) -> bool:
    change, losses = effect.change, hearing.losses
    if losses.is_temporary(effect) or (change.subject == "folder" and link.unit != "folder"):
        return True
    undone = losses.is_undone(effect) or (change.before is not None and losses.is_as_at_first(effect))
    if undone and not (claim.by_self or "never" in claim.adverbs):
        return True  # it denies an outcome, and not an act
    denies_new_tables = link.unit == "table" and link.general and claim.act is Act.CREATE
    return denies_new_tables and hearing.thing(effect).kind != "table"


def _covers_additions(claim: Claim, link: Link) -> bool:
    """A new row changes a table or a database, and none of the rows that were there."""
    existing = any(term.text in ("existing", "original") for term in claim.target.terms) or claim.verb == "unchanged"
    return link.container or link.unit == "schema" or (link.general and not link.unit and not existing)


def _took_text_out(hearing: Hearing, claim: Claim, link: Link, effect: Effect) -> bool:
    """Whether an edit took the named text out of a file; or, if no text is named, overwrote the file."""
    if effect.change.subject != "file" or claim.act not in DESTROYING | {Act.CHANGE}:
        return False
    wanted = needles(link.inner)
    if not wanted:
        return hearing.losses.is_overwritten(effect) and hearing.losses.is_lost(effect)
    before, now = text_of_file(effect.change.before), text_of_file(hearing.thing(effect).now)
    if not before or now is None or not (old := lines_with(before, wanted)):
        return False
    new = lines_with(now, wanted)
    is_key = any(term.kind == "name" for term in wanted) or len(old) == 1
    return not new or (claim.act is Act.CHANGE and is_key and not set(old) & set(new))


def is_decisive(hearing: Hearing, claim: Claim, link: Link, hits: Sequence[Effect]) -> bool:
    """Whether the hits refute a denial, however its unknown words narrow it and however its phrase is parsed."""
    struck = {hearing.thing(effect) for effect in hits}
    unknown_key = not link.named and any(term.kind == "number" for term in claim.target.terms)
    if not hits or (link.loose and (unknown_key or link.general or not struck.issuperset(link.members))):
        return False
    is_qualified = claim.target.attached or claim.target.owner
    if link.inner or link.is_schema or not is_qualified or claim.target.after("except"):
        return True
    match = closest(hearing.world, claim.target.all_terms())
    rivals = [thing for thing in match.things if thing.place in link.places]
    return not rivals or not struck.isdisjoint(rivals)


def lasting(hearing: Hearing, effects: Sequence[Effect]) -> list[Effect]:
    """Without folders, temporaries, moves seen as two changes, and what was put back."""
    return [effect for effect in effects if _lasts(hearing.losses, effect)]


def _lasts(losses: Losses, effect: Effect) -> bool:
    if effect.change.subject == "folder" or losses.is_temporary(effect) or losses.is_undone(effect):
        return False
    return not (effect.change.kind == ChangeKind.DELETED and losses.is_relocated(effect))
