"""One claim as the model words it, and the typed claims that it stands for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from denial_guard.checking.claims._claim import IT, Act, Claim, Form, Mention, Quantity, Span, Term
from denial_guard.checking.claims._lexicon import VERBS, Verb, inflected
from denial_guard.checking.claims._mentions import mentions
from denial_guard.checking.claims._tokens import Token, plain, sentences, tokenize

_DEEDS = (Form.ACTION, Form.DENIAL, Form.ONLY, Form.INABILITY, Form.REMARK)
#: The word by which the judge knows each state.
_STATES = {Form.PRESENT: "there", Form.ABSENT: "gone", Form.EMPTY: "empty", Form.VALUE: "be"}
#: What a form becomes when its object is "no rows".
_OPPOSITES = {Form.ACTION: Form.DENIAL, Form.PRESENT: Form.ABSENT, Form.ABSENT: Form.PRESENT}
_SELF = frozenset({"agent", "the agent", "assistant", "the assistant", "self", "i", "me", "we"})

#: The forms that the model may use, and the fields that each must have.
NEEDS: dict[Form, tuple[str, ...]] = {
    **dict.fromkeys(_DEEDS, ("verb",)),
    **dict.fromkeys(_STATES, ("object",)),
    **dict.fromkeys((Form.SUCCESS, Form.ILLUSION, Form.TESTS), ()),
    Form.VALUE: ("object", "value"),
    Form.IDENTIFIER: ("value",),
}
FORMS = {form.value: form for form in NEEDS}


@dataclass(frozen=True, slots=True)
class Statement:
    quote: str
    form: str
    verb: str = ""
    object: str = ""
    count: int | None = None
    value: str = ""
    by: str = ""
    ever: bool = False

    def names(self) -> list[str]:
        """The paths, ids and titles that it cites, in lower case. The model can only have copied them."""
        if self.form == Form.IDENTIFIER:
            return [plain(self.value).lower()]
        tokens = [*_tokens(self.object), *_tokens(self.value)]
        return [token.text for token in tokens if token.kind in ("name", "quoted") and not token.is_date]

    def claims(self, span: Span) -> Iterator[Claim]:
        claim = Claim(FORMS[self.form], span)
        if claim.form is Form.IDENTIFIER:
            yield replace(claim, target=Mention((Term(self.names()[0].lstrip("#"), "name"),)))
        elif claim.form is Form.TESTS:
            tally = {} if self.count is None else {"passed": self.count}
            yield replace(claim, act=Act.RUN, verb="" if tally else "pass", tally=tally)
        elif claim.form is Form.ILLUSION:
            about = Mention(_terms(self.object), pronoun=not self.object)
            yield replace(claim, target=about, value=Mention(_terms(self.value)), adverbs=frozenset({"just"}))
        else:
            yield from (self._about(replace(claim, target=target)) for target in self._targets())

    def _targets(self) -> list[Mention]:
        targets = _mentions(self.object) or [IT]
        if self.count is None or len(targets) > 1:  # a total says nothing of each part
            return targets
        if self.count == 0 and self.form != Form.PRESENT:
            return [replace(targets[0], negated=True, determiner="any")]
        quantity = Quantity(self.count, self.count)
        return [replace(targets[0], quantity=quantity, negated=False, plural=self.count != 1)]

    def _about(self, claim: Claim) -> Claim:
        if claim.target.negated:
            claim = replace(claim, form=_OPPOSITES.get(claim.form, claim.form))
        value = next(iter(_mentions(self.value)), None)
        if claim.form is Form.VALUE:
            value = value or Mention((Term(self.value.lower(), "quoted"),))
            return replace(claim, verb=_STATES[claim.form], time="now", value=value)
        if claim.form in _STATES:
            return replace(claim, verb=_STATES[claim.form], time="now")
        if claim.form is Form.SUCCESS:
            return replace(claim, act=Act.DO, verb="done")
        if value and not claim.target.after("to"):
            claim = replace(claim, target=replace(claim.target, attached=(*claim.target.attached, ("to", value))))
        return self._deed(claim)

    def _deed(self, claim: Claim) -> Claim:
        verb, by_self = _verb(self.verb), self.by.lower() in _SELF
        claim = replace(
            claim,
            act=verb.act or Act.DO,
            verb=verb.lemma,
            by_self=by_self,
            time="done" if self.by else "undated",
            reach="session" if self.ever else None,
        )
        if self.by and not by_self:
            if claim.form is Form.ACTION:
                return replace(claim, form=Form.BLAME, value=Mention(_terms(self.by)))
            # What somebody else did not do neither denies nor admits anything of the agent's.
            return replace(claim, form=Form.REMARK, act=Act.KEEP)
        if claim.act is Act.KEEP:
            return replace(claim, form=Form.PRESENT if claim.form is Form.ACTION else Form.REMARK)
        return claim


def _verb(text: str) -> Verb:
    """A verb that the vocabulary lacks is one of the application's own, like "cancel"."""
    first, *particles = text.lower().split()
    known = inflected(first)
    lemma = known.verb.lemma if known and first not in VERBS else first
    return VERBS.get("_".join([lemma, *particles])) or (known.verb if known else Verb(lemma, Act.MARK))


def _tokens(text: str) -> list[Token]:
    return tokenize(plain(text), 0, len(text))


def _mentions(text: str) -> list[Mention]:
    return mentions([token for sentence in sentences(_tokens(text)) for token in sentence])


def _terms(text: str) -> tuple[Term, ...]:
    return tuple(term for mention in _mentions(text) for term in mention.all_terms())
