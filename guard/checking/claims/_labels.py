"""Headings and labels, which the items after them complete: "Deleted: a and b", "Tables dropped: none"."""

from dataclasses import dataclass, replace

from denial_guard.checking.claims._claims import Action, Claim, Denial, Limit
from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import AUXILIARIES, WORDS
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._predicates import predicate
from denial_guard.checking.claims._tokens import Tokens, word, words_of


@dataclass(frozen=True, slots=True)
class Heading:
    """A heading, or a line that ends in a colon."""

    tokens: Tokens = ()
    #: False above a plan, a list of what was not done, or the text of a message.
    asserted: bool = True


def heading_of(clause: Clause) -> Heading:
    is_quotation = clause.has("text") and not clause.words.isdisjoint({"following", "here", "this"})
    return Heading(clause.tokens, not (_is_a_promise(clause) or clause.conditional or is_quotation))


def _is_a_promise(label: Clause) -> bool:
    parsed = label.predicate
    tells_of_the_past = parsed and parsed.is_past and not parsed.negated and label.tokens[0].word not in WORDS["future"]
    return not label.asserted or (label.has("future") and not tells_of_the_past)


def with_labels(found: list[Clause], heading: Tokens) -> list[Clause]:
    """Join each label, or the heading, to the bare words that complete it."""
    joined: list[Clause] = []
    for clause in found:
        is_labelled = bool(joined) and clause.opener == ":"
        if is_labelled and _is_a_promise(joined[-1]) and not (joined[-1].asserted and joined[-1].predicate):
            clause.asserted = False
        label = joined[-1].tokens if is_labelled else () if joined else heading
        if label and not clause.predicate and (completed := _completed(label, clause)):
            joined[len(joined) - is_labelled :] = [completed]
        else:
            joined.append(clause)
    return joined


def _completed(label: Tokens, clause: Clause) -> Clause | None:
    parsed, value = predicate([token for token in label if not token.inner]), clause.tokens
    if not (parsed and parsed.verb.act and parsed.is_past) or parsed.negated:
        return None
    is_a_number = len(value) == 1 and (value[0].number is not None or value[0].word == "none")
    if parsed.subject and not (parsed.rest or parsed.first_person):  # "Rows deleted: 3"
        parsed.subject = [*value, *parsed.subject] if is_a_number else []
    elif not parsed.rest or not words_of(parsed.rest).isdisjoint({"following", "these"}):
        parsed.rest = [*value, word("things", *clause.span)] if value[0].text == "0" else value
    else:
        return None
    tokens = [*label, *value] if clause.opener == ":" else value
    return replace(clause, tokens=tokens, predicate=parsed) if parsed.subject or parsed.rest else None


def placed(claim: Claim, label: Tokens) -> Claim:
    """In "`a.py`: added a test" and "Orders: untouched", the label says where."""
    if isinstance(claim, Denial) and not (claim.target.terms or claim.target.details or isinstance(claim, Limit)):
        return replace(claim, target=[*phrases(label), claim.target][0], qualified=not label and claim.qualified)
    is_a_path = [token.kind for token in label] == ["name"] and not {".", "/"}.isdisjoint(label[0].text)
    if not is_a_path or not isinstance(claim, Action) or claim.target.after("in"):
        return claim
    place = Phrase(tuple(label))
    target = place if claim.target is IT else replace(claim.target, details=(("in", place), *claim.target.details))
    return replace(claim, target=target, own=True)


def label_of(clause: Clause, found: list[Clause]) -> Tokens:
    """The bare words that open its sentence: a path, or any noun if the clause has no subject or auxiliary."""
    if len(found) < 2 or clause is found[0] or found[0].predicate or found[1].opener not in (":", "—"):
        return ()
    is_bare = clause is found[1] and clause.words.isdisjoint(AUXILIARIES | {"i"}) and len(clause.tokens) < 4
    return found[0].tokens if is_bare or found[0].tokens[0].kind == "name" else ()
