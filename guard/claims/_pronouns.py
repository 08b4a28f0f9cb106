"""Giving "it" and "them" the noun that they stand for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from denial_guard.claims._claim import Claim, Form, Mention

_INTRODUCING = (
    Form.ACTION,
    Form.DENIAL,
    Form.PRESENT,
    Form.ABSENT,
    Form.VALUE,
    Form.INABILITY,
    Form.REQUEST,
    Form.BLAME,
)
# How many characters back a pronoun may look.
_REACH = 200


def resolved(claims: Iterable[Claim]) -> Iterator[Claim]:
    """A pronoun that finds no noun in the reply stays bare, and the judge looks to the prompt."""
    latest: dict[bool, Claim] = {}
    for claim in claims:
        target = claim.target
        if target.pronoun and not target.terms and claim.form in _INTRODUCING and not target.other:
            source = latest.get(target.plural)
            if source and source.span != claim.span and claim.span[0] - source.span[1] < _REACH:
                claim = replace(claim, target=_standing_for(target, source.target))
        elif target.terms and claim.form in _INTRODUCING and not target.negated and target.determiner != "any":
            latest[target.plural] = claim
        yield claim


def _standing_for(pronoun: Mention, noun: Mention) -> Mention:
    narrowing = tuple(pair for pair in noun.attached if pair[0] in ("of", "for", "(", "that"))
    return replace(
        pronoun, terms=noun.terms, owner=noun.owner, restricted=noun.restricted, attached=narrowing + pronoun.attached
    )
