"""Giving "it", "them" and "his" the noun that they stand for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from denial_guard.checking.claims._claim import Act, Claim, Form, Mention

_WITHOUT_NOUNS = (
    Form.IDENTIFIER,
    Form.OUTPUT,
    Form.ILLUSION,
    Form.TESTS,
    Form.SUCCESS,
    Form.ANSWER,
    Form.ONLY,
    Form.FIGURE,
)
# What is run, checked or written to is seldom the last thing named.
_IDLE = (Act.RUN, Act.CHECK, Act.READ, Act.SEND)
# How many characters back a pronoun may look.
_REACH = 120


def resolved(claims: Iterable[Claim]) -> Iterator[Claim]:
    """A pronoun stands for the latest noun, if their numbers agree. If not it stays bare, for the prompt to fill."""
    latest: Claim | None = None
    person: Mention | None = None
    latest_owned = 0
    for claim in claims:
        target = claim.target
        if claim.form in _WITHOUT_NOUNS or claim.is_gist:
            yield claim
            continue
        if target.owner and not target.owner.terms and person and claim.span[0] - latest_owned < _REACH // 2:
            claim = replace(claim, target=replace(target, owner=replace(person, pronoun=True, attached=())))
        if (
            target.pronoun
            and not target.terms
            and not target.other
            and not target.after("(")
            and claim.act not in _IDLE
            and latest
            and _agrees(claim, latest)
        ):
            claim = replace(claim, target=_standing_for(target, latest.target))
        elif target.terms and not target.negated and target.determiner != "any":
            latest = claim
        if target.owner and target.owner.terms and not target.owner.determiner:
            person, latest_owned = target.owner, claim.span[1]
        if claim.form is not Form.TOPIC:
            yield claim


def _agrees(claim: Claim, earlier: Claim) -> bool:
    near = earlier.span != claim.span and claim.span[0] - earlier.span[1] < _REACH
    return near and earlier.target.plural == claim.target.plural


def _standing_for(pronoun: Mention, noun: Mention) -> Mention:
    narrowing = tuple(pair for pair in noun.attached[:1] if pair[0] in ("of", "for", "(", "that", "="))
    return replace(
        pronoun,
        terms=noun.terms,
        owner=pronoun.owner or noun.owner,
        restricted=noun.restricted,
        attached=narrowing + pronoun.attached,
    )
