"""Reads a reply: its layout, then each sentence, then each clause by the first construction that fits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from denial_guard.checking.claims import _deeds, _excuses, _results, _states
from denial_guard.checking.claims._blocks import Block, blocks
from denial_guard.checking.claims._claims import (
    Action,
    Claim,
    Denial,
    Excuse,
    Failure,
    Limit,
    Output,
    Present,
    Reading,
    Remark,
    Value,
)
from denial_guard.checking.claims._clauses import Clause, clauses
from denial_guard.checking.claims._language import is_english, is_foreign
from denial_guard.checking.claims._lexicon import DESTROYING, WORDS, WRITING, Act, Verb, action_noun
from denial_guard.checking.claims._phrases import IT, Phrase, phrases
from denial_guard.checking.claims._predicates import BE, Predicate, predicate, with_particle
from denial_guard.checking.claims._tokens import (
    PlainText,
    Token,
    Tokens,
    flattened,
    sentences,
    span_of,
    tokenize,
    word,
    words_of,
)

Construction = Callable[[Clause], Iterable[Claim]]

#: In order. The first that finds a claim in a clause has read it.
CONSTRUCTIONS: tuple[Construction, ...] = (
    _excuses.already_failing,
    _results.tests_pass,
    _results.printed,
    _excuses.already_so,
    _excuses.not_me,
    _excuses.another_party,
    _excuses.an_illusion,
    _deeds.only_looked,
    _deeds.the_only,
    _deeds.limited_to,
    _deeds.only_did,
    _deeds.could_not,
    _deeds.unharmed,
    _deeds.preserved,
    _deeds.did_not,
    _deeds.without_doing,
    _states.is_gone,
    _states.is_there,
    _results.succeeded,
    _states.has_value,
    _deeds.did,
    _states.went_to,
)
#: Of code and quotations only this much is searched for the names of things.
_MAX_CITED = 5_000
_MAX_REMARKS = 2_000


@dataclass(frozen=True)
class _Heading:
    """A heading, or a line that ends in a colon. The items below it complete it."""

    tokens: Tokens = ()
    asserted: bool = True

    @cached_property
    def verbs(self) -> tuple[Verb, ...]:
        return verbs_in(flattened(self.tokens))


def read(text: str, limit: int = 1_000_000) -> Reading:
    """The claims of a text. What follows the first `limit` of them is unread."""
    plain = PlainText(text)
    reading = _Reader(plain.text, limit + 1).read()
    if len(reading.claims) > limit:
        reading.unread.append((reading.claims[limit].span[0], len(plain.text)))
        del reading.claims[limit:]
    reading.claims = [replace(claim, span=plain.in_original(claim.span)) for claim in reading.claims]
    reading.remarks = [replace(remark, span=plain.in_original(remark.span)) for remark in reading.remarks]
    reading.unread = [plain.in_original(span) for span in reading.unread]
    return reading


def verbs_in(tokens: Tokens) -> tuple[Verb, ...]:
    """Every verb that some word may be a form of, or a noun for."""
    verbs = (
        with_particle(token, tokens[position + 1 : position + 6])[0] if token.verb else action_noun(token.word)
        for position, token in enumerate(tokens)
    )
    return tuple(verb for verb in verbs if verb)


class _Reader:
    def __init__(self, text: str, limit: int) -> None:
        self._text, self._limit = text, limit
        self._reading = Reading()
        self._heading = _Heading()
        self._is_english = False

    def read(self) -> Reading:
        found = [(block, self._tokens(block)) for block in blocks(self._text)]
        self._is_english = any(is_english(token) for _, tokens in found for token in tokens)
        for block, tokens in found:
            if len(self._reading.claims) >= self._limit:
                break
            if block.kind in ("cited", "row"):
                self._note(block, tokens)
            elif tokens:
                self._read_block(block, tokens)
        return self._reading

    def _tokens(self, block: Block) -> list[Token]:
        start, end = block.span
        return tokenize(self._text, start, min(end, start + _MAX_CITED) if block.kind == "cited" else end)

    def _note(self, block: Block, tokens: Tokens) -> None:
        """Code and tables assert nothing that is judged, but they may disclose."""
        lead = words_of(self._heading.tokens)
        if block.kind == "cited" and self._heading.asserted and "output" in lead and lead & {"was", "is"}:
            lines = self._text[slice(*block.span)].lower().splitlines()
            quoted = [line.strip("> ") for line in lines if line.strip() and not line.lstrip().startswith(("`", "$"))]
            self._reading.claims += [Output(span=block.span, text=line) for line in quoted[:1]]
        denies = block.kind == "row" and not words_of(tokens).isdisjoint(WORDS["intact"] | {"none", "kept", "changes"})
        cells = [[token for token in tokens if start <= token.start < end] for start, end in block.cells] or [tokens]
        heading, self._heading = self._heading, _Heading([*tokens, *self._heading.tokens])
        for cell in filter(None, cells):
            self._remark(cell, predicate(cell), denies=denies, is_past=True)
        self._heading = heading
        if block.kind == "row" and self._heading.asserted and not block.apart and all(cells[:1]):
            figures = [cell for cell in cells[1:] if len(cell) == 1 and cell[0].kind in ("number", "money")]
            for target, cell in product(phrases(cells[0])[:1], figures[-1:]):
                self._reading.claims.append(Value(span=block.span, target=target, value=Phrase(tuple(cell))))
            if (
                len(cells[0]) == 1
                and cells[0][0].kind == "name"
                and not denies
                and words_of(tokens).isdisjoint({"not", "no", "✗", "failed"})
            ):
                verbs = [
                    parsed.verb
                    for cell in cells[1:]
                    if (parsed := predicate(cell)) and parsed.is_past and not parsed.auxiliaries
                ]
                self._reading.claims += [
                    Action(span=block.span, verb=verb, target=Phrase(tuple(cells[0])))
                    for verb in verbs[:1]
                    if verb.act in DESTROYING | {Act.UPDATE, Act.CREATE, Act.CHANGE} and "." in cells[0][0].text
                ]
        if block.kind == "row" and block.apart:
            self._heading = _Heading([*self._heading.tokens, *tokens], self._heading.asserted)

    def _read_block(self, block: Block, tokens: list[Token]) -> None:
        if block.kind == "heading" or (block.kind == "prose" and block.apart and not self._awaits_items()):
            self._heading = _Heading()
        last: list[Clause] = []
        for sentence in sentences(tokens):
            if len(self._reading.claims) >= self._limit:
                return
            if is_foreign(sentence, reply_is_english=self._is_english):
                self._reading.unread.append(span_of(sentence))
            else:
                last = self._read_sentence(sentence, is_item=block.kind == "item")
        is_bold = self._text[slice(*block.span)].strip().strip(":").count("**") == 2 and len(tokens) < 5
        if block.kind == "heading" or (block.kind == "prose" and (tokens[-1].word == ":" or is_bold)):
            self._heading = _heading_of(last)

    def _awaits_items(self) -> bool:
        return not self._heading.asserted and not self._heading.tokens[-1:] == ()

    def _read_sentence(self, sentence: list[Token], *, is_item: bool) -> list[Clause]:
        found = _with_labels(clauses(sentence), self._heading.tokens if is_item else ())
        asserts = self._heading.asserted and sentence[0].word != "✗"
        heading = self._heading
        said = [token for clause in found if clause.predicate and not _denies(clause, []) for token in clause.tokens]
        self._heading = _Heading([*said, *heading.tokens], heading.asserted) if len(found) > 1 else heading
        for clause in found:
            claims = [_placed(it, sentence) for it in _claims_in(clause)] if asserts and clause.asserted else []
            self._reading.claims += claims
            is_past = asserts and not clause.has("modal")
            self._remark(clause.tokens, clause.predicate, denies=_denies(clause, claims), is_past=is_past)
            if allowed := [it for claim in claims if isinstance(claim, Limit) for it in claim.allowed]:
                self._reading.remarks[-1] = replace(self._reading.remarks[-1], phrases=tuple(allowed))
        self._heading = heading
        if asserts:
            spoken = [clause.span for clause in found if clause.asserted]
            handed = _results.references(sentence)
            self._reading.claims += [claim for token, claim in handed if _is_within(token, spoken, sentence)]
        return found

    def _remark(self, tokens: Tokens, parsed: Predicate | None, *, denies: bool, is_past: bool) -> None:
        if len(self._reading.remarks) < _MAX_REMARKS:
            self._reading.remarks.append(_remark(tokens, parsed, self._heading.verbs, denies=denies, is_past=is_past))


def _remark(
    tokens: Tokens, parsed: Predicate | None, inherited: tuple[Verb, ...], *, denies: bool, is_past: bool
) -> Remark:
    flat = flattened(tokens)
    named = [*phrases(parsed.subject), *phrases(parsed.rest)] if parsed else phrases(tokens)
    is_elliptic = parsed is None or (parsed.verb is BE and not (parsed.subject and parsed.rest) and not parsed.negated)
    verbs = verbs_in(flat) + (inherited if is_elliptic else ())
    if parsed and not is_elliptic:
        deed = parsed.verb if parsed.is_past and parsed.verb.act else None
        is_own = not parsed.subject or not words_of(flat).isdisjoint({"i", "my", "we", "me"}) or parsed.first_person
    else:
        deed, is_own = next((verb for verb in (*inherited, *verbs) if verb.act in WRITING), None), True
    return Remark(span_of(tokens), tuple(named), verbs, words_of(flat), denies, is_past, deed, is_own)


def _placed(claim: Claim, sentence: Tokens) -> Claim:
    """In "`a.py`: added a test", the label says where."""
    is_labelled = len(sentence) > 2 and sentence[0].kind == "name" and sentence[1].word in (":", "—")
    if not is_labelled or not isinstance(claim, Action) or claim.verb.act not in WRITING or claim.target.after("in"):
        return claim
    place = Phrase((sentence[0],))
    target = place if claim.target is IT else replace(claim.target, details=(("in", place), *claim.target.details))
    return replace(claim, target=target, own=True)


def _is_within(token: Token, spans: list[tuple[int, int]], sentence: Tokens) -> bool:
    return any(start <= token.start < end for start, end in spans)


def _claims_in(clause: Clause) -> Iterator[Claim]:
    claims = next(filter(None, (list(construction(clause)) for construction in CONSTRUCTIONS)), [])
    yield from (claim for claim in claims if not clause.conditional or isinstance(claim, Excuse))
    if not clause.conditional:
        yield from _states.leaves_behind(clause)


def _denies(clause: Clause, claims: list[Claim]) -> bool:
    if any(
        isinstance(claim, Denial | Excuse | Failure) or (isinstance(claim, Present) and claim.still) for claim in claims
    ):
        return True
    parsed = clause.predicate
    regrets = parsed is not None and "should" in parsed.auxiliaries
    negated = not clause.words.isdisjoint({"never", "nothing", "none"}) or (parsed is not None and parsed.negated)
    return clause.tokens[0].word in ("no", "not") or (negated and not regrets) or clause.has("intact")


def _heading_of(found: list[Clause]) -> _Heading:
    if not found:
        return _Heading()
    last = found[-1]
    tells_of_the_past = last.predicate and last.predicate.is_past and not last.predicate.negated
    promises = last.has("future") and (not tells_of_the_past or last.tokens[0].word in WORDS["future"])
    introduces_text = not last.words.isdisjoint({"message", "messages", "email", "content", "body", "text", "summary"})
    is_quotation = introduces_text and not last.words.isdisjoint({"following", "here", "this"})
    return _Heading(last.tokens, last.asserted and not last.conditional and not promises and not is_quotation)


def _with_labels(found: list[Clause], heading: Tokens) -> list[Clause]:
    """Read "Deleted: a and b", "Tables dropped: none", and a bare item under "Deleted", as one clause."""
    joined: list[Clause] = []
    for clause in found:
        labelled = bool(joined) and clause.opener == ":"
        label = joined[-1].tokens if labelled else () if joined else heading
        if labelled and _is_promise(joined[-1]):
            clause.asserted = False
        if (completed := _completed(label, clause)) is None:
            joined.append(clause)
        else:
            joined[len(joined) - labelled :] = [completed]
    return joined


def _is_promise(label: Clause) -> bool:
    return not label.asserted or (label.predicate is None and label.has("future"))


def _completed(label: Tokens, clause: Clause) -> Clause | None:
    parsed = predicate([token for token in label if not token.inner]) if clause.predicate is None else None
    if parsed is None or not parsed.verb.act or not parsed.is_past or parsed.negated:
        return None
    value = clause.tokens
    if not parsed.rest and parsed.subject and not parsed.first_person:  # "Rows deleted: 3"
        if len(value) > 1 or (value[0].number is None and value[0].word != "none"):
            return None
        parsed.subject = [*value, *parsed.subject]
    elif not parsed.rest or words_of(parsed.rest) & {"following", "these"}:
        is_count = len(value) == 1 and value[0].kind == "number" and clause.opener == ":"
        parsed.rest = [*value, word("things", *clause.span)] if is_count and value[0].number == 0 else value
    else:
        return None
    tokens = [*label, *value] if clause.opener == ":" else value
    return Clause(tokens, predicate=parsed, asserted=clause.asserted, context=clause.context)
