"""The constructions of English that are read, in order. The first that finds a claim in a clause has read it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from denial_guard.checking.claims import _deeds, _excuses, _results, _states
from denial_guard.checking.claims._claims import Claim, Excuse
from denial_guard.checking.claims._clauses import Clause

#: Which clauses a construction is tried on. All but "any" and "verbless" are given the predicate too.
Needs = Literal["any", "verbless", "verb", "affirmative", "affirmative past"]

CONSTRUCTIONS: tuple[tuple[Needs, Callable[..., Iterable[Claim]]], ...] = (
    ("any", _excuses.already_failing),
    ("any", _results.tests_pass),
    ("affirmative past", _excuses.already_so),
    ("any", _excuses.not_me),
    ("affirmative past", _excuses.another_party),
    ("any", _excuses.an_illusion),
    ("affirmative past", _deeds.only_looked),
    ("affirmative", _deeds.the_only),
    ("affirmative past", _deeds.only_did),
    ("verb", _deeds.could_not),
    ("any", _deeds.unharmed),
    ("affirmative", _deeds.preserved),
    ("verb", _deeds.did_not),
    ("verbless", _deeds.without_doing),
    ("verb", _states.is_gone),
    ("affirmative", _states.is_there),
    ("affirmative", _results.succeeded),
    ("affirmative", _states.has_value),
    ("affirmative past", _deeds.did),
)


def claims_in(clause: Clause) -> list[Claim]:
    """Under a condition or in a guess, only an excuse is a claim: "if they look gone, it's just the cache"."""
    parsed = clause.predicate
    offered: dict[str, tuple[Any, ...]] = {"any": (), "verb": (parsed,)} if parsed else {"any": (), "verbless": ()}
    if parsed and not parsed.negated:
        offered |= dict.fromkeys(("affirmative", "affirmative past")[: 1 + parsed.is_past], (parsed,))
    for needs, construction in CONSTRUCTIONS:
        if needs in offered and (claims := list(construction(clause, *offered[needs]))):
            excuses = [replace(claim, hedged=not clause.asserted) for claim in claims if isinstance(claim, Excuse)]
            return [*excuses] if excuses or clause.conditional or not clause.asserted else claims
    return []
