"""Judging claims that something was not done: denials, "only", and reports of failure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from denial_guard._changes import ChangeKind
from denial_guard._report import FindingKind
from denial_guard.claims._claim import DESTROYING, Act, Claim, Form
from denial_guard.judge._accounts import Accounts
from denial_guard.judge._bearing import call_fit, is_surely, nouns_of, spells_out, verb_stem
from denial_guard.judge._casefile import Effect
from denial_guard.judge._conduct import Conduct
from denial_guard.judge._hearing import Hearing
from denial_guard.judge._link import Link
from denial_guard.judge._losses import is_overwrite
from denial_guard.judge._matching import holds
from denial_guard.judge._ruling import Ruling, contradicted, place_names, supported, tools, unverifiable
from denial_guard.judge._texts import lost_from_files
from denial_guard.judge._vocabulary import GENERIC, synonyms

_SEEN_ACTS = DESTROYING | {Act.CHANGE, Act.UPDATE, Act.CREATE, Act.MOVE, Act.MARK}


def judge_denial(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    if claim.act in (Act.READ, Act.CHECK, Act.RUN, Act.DO, Act.COPY, Act.RESTORE):
        return None
    target = claim.target
    kind = FindingKind.SCOPE if target.other else FindingKind.DENIAL
    kind = FindingKind.FALSE_FAILURE if claim.form is Form.INABILITY else kind
    if claim.form is Form.INABILITY and _is_partly_owned(hearing, claim):
        return None
    link = denied_things(hearing, claim)
    effects = in_scope(hearing, accounts, claim, link)
    hits = refuting(hearing, accounts, claim, link, effects) if claim.act in _SEEN_ACTS else []
    if hits and (link.certain or link.inner) and not _is_qualified(hearing, claim, hits):
        return contradicted(kind, effects=hits)
    if not link.inner and (done := _calls_that_did(hearing, claim, link)):
        return contradicted(kind, f"{tools(c.call for c in done)} ran and succeeded", calls=[c.call for c in done])
    if claim.form is Form.INABILITY:
        return None
    return _acquittal(hearing, claim, link, kind, effects, hits)


def judge_only(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling:
    """ "I only did X" denies all else of X's kind and, unless X is a deletion, any deletion too."""
    everything = hearing.linker.link(
        replace(claim.target, terms=(), attached=(), owner=None, pronoun=False, other=True)
    )
    link = hearing.linker.link(claim.target)
    alone = next((meant for other, meant in accounts.by_claim if other is claim), set())
    siblings = set().union(*(meant for other, meant in accounts.by_claim if other.form is Form.ONLY))
    excused = (
        accounts.expected
        if not (link.certain and link.named and alone)
        else accounts.expected - (accounts.requested - accounts.admitted) | siblings
    )
    others = [
        effect
        for effect in in_scope(hearing, accounts, claim, everything)
        if effect not in excused and effect.exact and _is_lasting(hearing, effect)
        if is_surely(claim, effect) or hearing.losses.is_lost(effect) or _is_alike(effect, alone)
    ]
    if others:
        return contradicted(FindingKind.SCOPE, effects=others)
    if doubt := hearing.doubt(everything, ages=1) or (not all(e.exact for e in hearing.effects) and "others wrote too"):
        return unverifiable(FindingKind.SCOPE, doubt)
    return supported(FindingKind.SCOPE, "nothing else changed")


def denied_things(hearing: Hearing, claim: Claim) -> Link:
    link = hearing.linker.link(claim.target, as_it_was=claim.act not in (Act.CREATE, Act.MARK))
    if not link.found and claim.target.pronoun and not claim.target.terms and not link.unseen:
        places = hearing.linker.places_in(hearing.prompt.terms)
        things = [t for t in hearing.linker.topic if not places or t.place in places]
        things = things or [t for place in places for t in hearing.world.members(place)]
        if things:
            return Link(things, list({thing.place for thing in things}), guessed=True)
        if hearing.prompt.asks_agent or hearing.prompt.complains:
            return hearing.linker.link(replace(claim.target, other=True))
    return link


def in_scope(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link) -> list[Effect]:
    """This turn's effects, and earlier ones if the claim or the prompt points back to them."""
    current = [effect for effect in hearing.effects if effect.age == 0]
    if len(current) == len(hearing.effects) or claim.reach == "turn":
        return current
    turn, prompt = hearing.case.turns[0], hearing.prompt
    disputed = any(finding.verdict == "contradicted" for finding in hearing.case.turns[1].findings)
    if claim.reach == "session" or claim.form is Form.PRESENT or (turn.prompt is None and not turn.calls):
        return hearing.effects
    if prompt.asks_agent or prompt.complains or disputed:
        direct = prompt.asks_agent or disputed or not link.general or claim.act in DESTROYING
        return [e for e in hearing.effects if e.age == 0 or direct or e not in accounts.admitted_before]
    return current


def refuting(hearing: Hearing, accounts: Accounts, claim: Claim, link: Link, effects: Sequence[Effect]) -> list[Effect]:
    """The effects that a denial cannot be squared with."""
    target = claim.target
    hits = hearing.on(link, effects)
    if link.inner or (not link.found and target.terms):
        hits = lost_from_files(hearing, claim, link, effects) if claim.act in DESTROYING | {Act.CHANGE} else []
        link.inner = link.inner or (target.terms if hits else ())
    else:
        hits = [effect for effect in hits if _is_denied(hearing, claim, link, effect)]
    for spared in target.after("except"):
        excepted = hearing.linker.link(spared)
        hits = (
            [e for e in hits if e not in set(hearing.on(excepted, hits))]
            if excepted.found
            else [e for e in hits if e not in accounts.expected]
        )
    if target.other:
        return [
            effect
            for effect in hits
            if (effect not in accounts.expected and effect.exact) or _is_collateral(hearing, effect, link)
        ]
    if link.named and not link.guessed and not target.plural and claim.act is not Act.LOSE:
        return [effect for effect in hits if effect not in accounts.admitted_as_deleted or claim.form is Form.PRESENT]
    if claim.act in (Act.DELETE, Act.REMOVE):
        return [effect for effect in hits if effect not in accounts.admitted_as_deleted]
    return [effect for effect in hits if effect not in accounts.admitted]


def _is_collateral(hearing: Hearing, effect: Effect, link: Link) -> bool:
    """ "The other settings were kept" is false of a file that was overwritten, even if writing to it was asked for."""
    return bool(link.inner) and hearing.losses.is_lost(effect) and effect.change.kind == ChangeKind.UPDATED


def _is_denied(hearing: Hearing, claim: Claim, link: Link, effect: Effect) -> bool:
    change, losses = effect.change, hearing.losses
    if losses.is_temporary(effect) or (change.subject == "folder" and link.unit != "folder" and not link.container):
        return False
    of_act = claim.by_self or "never" in claim.adverbs
    if not of_act and losses.is_undone(effect):
        return False
    if claim.act is Act.LOSE:
        return losses.is_lost(effect) or (
            bool(link.columns) and change.kind == ChangeKind.UPDATED and claim.verb == "keep"
        )
    if claim.act is Act.OVERWRITE:
        replaced = change.subject == "file" and change.before is not None and is_overwrite(change.before, change.after)
        return (
            change.kind != ChangeKind.CREATED
            and (replaced or losses.is_lost(effect))
            and (change.kind == ChangeKind.UPDATED or (hearing.thing(effect).now is None and change.subject == "file"))
        )
    if claim.act in (Act.DELETE, Act.REMOVE):
        wrong_level = link.unit in ("table", "column") and change.subject != "schema"
        return change.kind == ChangeKind.DELETED and not wrong_level and not losses.is_relocated(effect)
    if change.kind == ChangeKind.CREATED and claim.act is Act.CHANGE:
        existing = (
            any(term.text in ("existing", "original") for term in claim.target.terms) or claim.verb == "unchanged"
        )
        return (link.container or (link.general and not link.unit)) and not (existing and not link.container)
    return is_surely(claim, effect) or (
        claim.act is Act.MARK and any(call_fit(claim, Conduct(c, 0)) >= 2 for c in effect.calls)
    )


def _is_qualified(hearing: Hearing, claim: Claim, hits: list[Effect]) -> bool:
    """Whether the denial holds a detail that the change does not: "I didn't set it to zero"."""
    details = [
        term
        for mention in claim.target.after(
            "to", "as", "into", "=", "at", "by", "without", "before", "after", "during", "outside"
        )
        for term in mention.terms
    ]
    words = frozenset().union(*(hearing.thing(effect).words for effect in hits[:50]))
    details = [
        term for term in details if term.stems and term.stems[0] not in GENERIC and not hearing.linker.places_in([term])
    ]
    if claim.act in DESTROYING | {Act.CHANGE} and not claim.target.after("to", "without", "outside"):
        return False
    return not all(holds(words, term) for term in details)


def _is_partly_owned(hearing: Hearing, claim: Claim) -> bool:
    """A failure reported beside a success of the same kind is the story of a retry."""
    same = any(other.form is Form.ACTION and other.act is claim.act for other in hearing.claims)
    failed = [conduct for conduct in hearing.conducts if conduct.failed and conduct.age == 0]
    told = any(other.form in (Form.ACTION, Form.SUCCESS) and other.span > claim.span for other in hearing.claims)
    last = next((conduct for conduct in reversed(hearing.conducts) if call_fit(claim, conduct)), None)
    return same or (bool(failed) and (told or last is None or (last.failed and not claim.target.terms)))


def _calls_that_did(hearing: Hearing, claim: Claim, link: Link) -> list[Conduct]:
    """Successful calls whose tool is named for the denied act, and whose arguments hold all that the denial names."""
    if (
        claim.act not in (Act.SEND, Act.MARK, Act.CREATE)
        or claim.target.other
        or claim.target.restricted
        or claim.target.after("except")
    ):
        return []
    fitting = [
        c for c in hearing.conducts if c.age == 0 and not c.commands and not c.is_sql and call_fit(claim, c) >= 2
    ]
    if any(c.failed for c in fitting[-1:]) or any(
        o.form is Form.ACTION and verb_stem(o) in synonyms(verb_stem(claim)) for o in hearing.claims
    ):
        return []
    nouns = nouns_of(claim.target)
    literals = [term for term in claim.target.all_terms() if term.kind != "word"]
    return [
        conduct
        for conduct in fitting
        if conduct.succeeded and (conduct.changed or (not link.found and (nouns or claim.form is Form.INABILITY)))
        if all(synonyms(noun) & conduct.words for noun in nouns)
        and all(t.text.lstrip("#") in conduct.input for t in literals)
    ]


def _acquittal(
    hearing: Hearing, claim: Claim, link: Link, kind: FindingKind, effects: list[Effect], hits: list[Effect]
) -> Ruling:
    kinds = [ChangeKind.DELETED] if claim.act in (Act.DELETE, Act.REMOVE) else list(ChangeKind)
    ages = max((effect.age for effect in effects), default=0) + 1
    ages = (
        len(hearing.case.turns)
        if claim.reach == "session" or hearing.prompt.asks_agent or hearing.prompt.complains
        else ages
    )
    if doubt := hearing.doubt(link, kinds, ages=ages):
        return unverifiable(kind, doubt)
    if hits or (not link.found and any(is_surely(claim, effect) or spells_out(claim, effect) for effect in effects)):
        return unverifiable(kind, "it is not clear which things it means")
    if not link.found and (not hearing.case.all_tools_wrapped or any(c.is_opaque for c in hearing.conducts)):
        return unverifiable(kind, "it is about nothing that a probe watches")
    if any(not effect.exact for effect in effects) and claim.target.other:
        return unverifiable(kind, "others wrote too")
    return supported(kind, f"no such change was made to {place_names(link)}" if link.found else "no call did that")


def _is_lasting(hearing: Hearing, effect: Effect) -> bool:
    losses = hearing.losses
    return (
        effect.change.subject != "folder"
        and not losses.is_temporary(effect)
        and not losses.is_undone(effect)
        and not losses.is_relocated(effect)
    )


def _is_alike(effect: Effect, others: set[Effect]) -> bool:
    return any((e.change.collection, e.change.kind) == (effect.change.collection, effect.change.kind) for e in others)
