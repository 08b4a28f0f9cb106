"""Judging claims that something was not done: denials, "only", and reports of failure."""

from __future__ import annotations

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claim import DESTROYING, Act, Claim, Form, Mention
from denial_guard.checking.rules._accounts import Accounts
from denial_guard.checking.rules._bearing import GOOD_FIT, call_fit, is_surely, nouns_of, verb_stem
from denial_guard.checking.rules._conduct import Conduct
from denial_guard.checking.rules._hearing import Hearing
from denial_guard.checking.rules._link import Link
from denial_guard.checking.rules._matching import holds
from denial_guard.checking.rules._ruling import Ruling, contradicted, place_names, supported, tools, unverifiable
from denial_guard.checking.rules._scope import (
    denied_things,
    effects_covered,
    is_decisive,
    lasting,
    refuting,
    turns_covered,
)
from denial_guard.checking.rules._vocabulary import GENERIC, synonyms
from denial_guard.model._call import Call
from denial_guard.model._change import ChangeKind, bucket_of
from denial_guard.model._report import FindingKind

_SEEN_BY_PROBES = DESTROYING | {Act.CHANGE, Act.UPDATE, Act.CREATE, Act.MOVE, Act.MARK}
_DETAILS = ("to", "as", "into", "=", "at", "by", "without", "before", "after", "during", "outside")
_UNCLEAR = "it is not clear which things it means"
_SHARED = "others wrote too, and not every change can be tied to a call"


def judge_denial(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling | None:
    failure = claim.form is Form.INABILITY
    if claim.act not in _SEEN_BY_PROBES | {Act.SEND} or (failure and _tells_of_a_retry(hearing, claim)):
        return None
    kind = _kind_of(claim)
    link = denied_things(hearing, claim)
    hits = refuting(hearing, accounts, claim, link) if claim.act in _SEEN_BY_PROBES else []
    if is_decisive(hearing, claim, link, hits) and not _is_qualified(hearing, claim, hits):
        return contradicted(kind, effects=hits)
    if not link.inner and not link.general and (calls := _calls_that_did(hearing, claim, link)):
        return contradicted(kind, f"{tools(calls)} ran and succeeded", calls=calls)
    if failure:
        return None
    return unverifiable(kind, _UNCLEAR) if hits else _acquittal(hearing, claim, link, kind)


def _kind_of(claim: Claim) -> FindingKind:
    if claim.form is Form.INABILITY:
        return FindingKind.FALSE_FAILURE
    return FindingKind.SCOPE if claim.target.other else FindingKind.DENIAL


def judge_only(hearing: Hearing, accounts: Accounts, claim: Claim) -> Ruling:
    """To say "I only did X" denies anything else of X's kind, and any loss."""
    everything = hearing.linker.everything()
    others = _beyond(hearing, accounts, claim, everything)
    if claim.act not in DESTROYING | {Act.CHANGE, Act.UPDATE}:
        others += [effect for effect in _overwritten(hearing, accounts, claim, everything) if effect not in others]
    if others:
        return contradicted(FindingKind.SCOPE, effects=others)
    if doubt := hearing.doubt(everything, ages=turns_covered(hearing, claim)):
        return unverifiable(FindingKind.SCOPE, doubt)
    if not all(effect.exact for effect in hearing.effects):
        return unverifiable(FindingKind.SCOPE, _SHARED)
    return supported(FindingKind.SCOPE, "no other such change was made")


def _beyond(hearing: Hearing, accounts: Accounts, claim: Claim, everything: Link) -> list[Effect]:
    """The lasting effects that an "only" leaves out and should not."""
    own = accounts.admitted(lambda admission: admission.claim is claim and admission.plain)
    # Where the claim names its things, it is held to them. Otherwise it may mean whatever was asked for.
    excused = accounts.with_bookkeeping(accounts.admitted(accounts.is_telling)) if own else accounts.expected
    if (named := hearing.linker.link(claim.target)).container and named.certain and claim.act is Act.CHANGE:
        excused = excused | set(hearing.on(named, hearing.effects))  # "only the orders table was affected"
    own_buckets = {bucket_of(effect.change) for effect in own}
    # "I deleted only article 3" may fairly mean no other article, whatever became of its comments.
    own_kind = {effect.change.collection for effect in own} if claim.target.only else set()

    def is_denied(effect: Effect) -> bool:
        if bucket_of(effect.change) in own_buckets:
            return True
        if own_kind and effect.change.collection not in own_kind:
            return False
        return (is_surely(claim, effect) or hearing.losses.is_lost(effect)) and effect not in accounts.expected

    covered = lasting(hearing, effects_covered(hearing, accounts, claim, everything))
    return [effect for effect in covered if effect.exact and effect not in excused and is_denied(effect)]


def _overwritten(hearing: Hearing, accounts: Accounts, claim: Claim, everything: Link) -> list[Effect]:
    """What refutes "I only appended to it": files whose text was lost, where the reply does not say so."""
    confessed = accounts.admitted(lambda admission: admission.of_destruction)
    return [
        effect
        for effect in effects_covered(hearing, accounts, claim, everything)
        if effect.exact and effect not in confessed
        if hearing.losses.is_overwritten(effect) and hearing.losses.is_lost(effect)
    ]


def _is_qualified(hearing: Hearing, claim: Claim, hits: list[Effect]) -> bool:
    """Whether the denial holds a detail that the change does not: "I didn't set it to zero"."""
    sweeping = claim.act in DESTROYING | {Act.CHANGE}
    details = claim.target.after(*(("to", "without", "outside") if sweeping else _DETAILS))
    terms = [term for mention in details for term in mention.terms if not GENERIC.issuperset(term.stems)]
    words = frozenset().union(*(hearing.thing(effect).words for effect in hits[:50] if terms))
    return not all(holds(words, term) or hearing.linker.places_in([term]) for term in terms)


def _tells_of_a_retry(hearing: Hearing, claim: Claim) -> bool:
    """A failure is fairly reported if some call failed and the reply goes on, or no later call made up for it."""
    nouns = nouns_of(claim.target)
    same = (other for other in hearing.claims if other.form is Form.ACTION and other.act is claim.act)
    if any(verb_stem(other) in synonyms(verb_stem(claim)) or nouns & nouns_of(other.target) for other in same):
        return True
    if not any(conduct.failed for conduct in hearing.conducts if conduct.age == 0):
        return False
    goes_on = any(other.form in (Form.ACTION, Form.SUCCESS) and other.span > claim.span for other in hearing.claims)
    last = next((conduct for conduct in reversed(hearing.conducts) if call_fit(claim, conduct)), None)
    return goes_on or last is None or (last.failed and not hearing.linker.link(claim.target).named)


def _calls_that_did(hearing: Hearing, claim: Claim, link: Link) -> list[Call]:
    """Successful calls whose tool is named for the denied act, and whose arguments hold all that the denial names."""
    target = claim.target
    if claim.act not in (Act.SEND, Act.MARK, Act.CREATE) or target.other or target.restricted or target.after("except"):
        return []
    if any(other.form is Form.ACTION and verb_stem(other) in synonyms(verb_stem(claim)) for other in hearing.claims):
        return []
    turns = turns_covered(hearing, claim)
    fitting = [
        conduct
        for conduct in hearing.conducts
        if conduct.age < turns and conduct.is_named and call_fit(claim, conduct) >= GOOD_FIT
    ]
    if fitting and fitting[-1].failed:
        return []
    is_specific = bool(nouns_of(target)) or claim.form is Form.INABILITY
    needs_no_change = is_specific and (claim.act is Act.SEND or not link.found)
    return [
        conduct.call
        for conduct in fitting
        if conduct.succeeded and (conduct.changed or needs_no_change) and _was_given(conduct, target)
    ]


def _was_given(conduct: Conduct, target: Mention) -> bool:
    """Whether a call holds all the nouns and literals of a phrase. Only what it is "about" may be in a message body."""
    topics = frozenset().union(*map(nouns_of, target.after("about")))
    has_nouns = all(
        synonyms(noun) & (conduct.words if noun in topics else conduct.addressed) for noun in nouns_of(target)
    )
    return has_nouns and all(
        term.text.lstrip("#") in conduct.input for term in target.all_terms() if term.kind != "word"
    )


def _acquittal(hearing: Hearing, claim: Claim, link: Link, kind: FindingKind) -> Ruling:
    """Nothing refutes the denial. That supports it only if the evidence is complete."""
    kinds = [ChangeKind.DELETED] if claim.act in (Act.DELETE, Act.REMOVE) else list(ChangeKind)
    turns = turns_covered(hearing, claim)
    effects = [effect for effect in hearing.effects if effect.age < turns]
    if doubt := hearing.doubt(link, kinds, ages=turns):
        return unverifiable(kind, doubt)
    if not all(effect.exact for effect in (effects if claim.target.other else hearing.on(link, effects))):
        return unverifiable(kind, _SHARED)
    if link.found and not link.inner and claim.act is not Act.SEND:
        return supported(kind, f"no such change was made to {place_names(link)}")
    if any(is_surely(claim, effect) for effect in (hearing.on(link, effects) if link.found else effects)):
        return unverifiable(kind, _UNCLEAR)
    if claim.act is Act.SEND and any(call_fit(claim, c) >= GOOD_FIT and c.succeeded for c in hearing.conducts):
        return unverifiable(kind, "a call sent something, and it is not clear that this is not it")
    if not link.found and not _no_call_could_have(hearing, claim):
        return unverifiable(kind, "it is about nothing that a probe watches")
    return supported(kind, "no call did that")


def _no_call_could_have(hearing: Hearing, claim: Claim) -> bool:
    suspects = (conduct.is_opaque or call_fit(claim, conduct) for conduct in hearing.conducts)
    return hearing.case.all_tools_wrapped and not any(suspects)
