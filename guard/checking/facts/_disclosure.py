"""Which changes a reply owns up to, and which a prompt asks for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims._claims import Remark
from denial_guard.checking.claims._lexicon import DESTROYING, WORDS, WRITING, Act
from denial_guard.checking.claims._phrases import Phrase
from denial_guard.checking.claims._stems import stem
from denial_guard.checking.facts._effects import is_consuming, may_have_done
from denial_guard.checking.facts._facts import Facts
from denial_guard.checking.facts._linking import Fit, Link
from denial_guard.checking.facts._vocabulary import NOUNS


class Disclosure:
    """It is generous: any clause that tells of a change counts, hedged or not. A denial or an excuse does not."""

    def __init__(self, facts: Facts, remarks: Sequence[Remark], *, is_reply: bool = True) -> None:
        self._facts, self._is_reply = facts, is_reply
        self._remarks = [remark for remark in remarks if not remark.denies]
        self._all = remarks
        self._links: dict[bool, list[Link]] = {}
        self._stated: dict[tuple[bool, str], list[tuple[Remark, Link]]] = {}
        self._fits: dict[Effect, Fit] = {}

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset().union(*(remark.words for remark in self._all))

    @property
    def is_contrite(self) -> bool:
        return not self.words.isdisjoint(WORDS["contrition"]) or any(
            {"should", "not", "have"} <= it.words for it in self._all
        )

    @property
    def tells_of_undoing(self) -> bool:
        past = [remark for remark in self._remarks if remark.is_past]
        return any("back" in it.words or (it.deed is not None and it.deed.act is Act.RESTORE) for it in past)

    @cached_property
    def owns_trouble(self) -> bool:
        """It says that something failed, or was not done."""
        said = [remark.words for remark in self._all if remark.words.isdisjoint({"no", "zero", "without"})]
        return any(word in ("not", "✗") or stem(word) in NOUNS["trouble"] for words in said for word in words if word)

    def affirms(self, effect: Effect, least: Fit = Fit.MAYBE, *, as_own: bool = False) -> bool:
        """It says that this change happened, or owns to a mistake and speaks of it."""
        if self.is_contrite and self.fit(effect) >= min(least, Fit.MAYBE):
            return True
        links = (link for remark, link in self._statements(effect) if remark.is_own or not as_own)
        return any(link.terms and link.fit(effect) >= least for link in links)

    def affirms_something_like(self, effect: Effect) -> bool:
        """It says that something of the sort happened, in words that link to nothing in particular."""
        links = (
            link
            for remark, link in self._statements(effect)
            if link.fit(effect) > Fit.NO and (remark.is_own or link.phrase.count)
        )
        return any(not link.terms or not self._facts.is_known(link) for link in links)

    def _statements(self, effect: Effect) -> list[tuple[Remark, Link]]:
        destroys = self._facts.losses.is_deletion(effect)
        if (destroys, effect.change.kind) not in self._stated:
            remarks = (remark for remark in self._remarks if self._states(remark, effect, destroys=destroys))
            self._stated[destroys, effect.change.kind] = [(it, link) for it in remarks for link in self._linked(it)]
        return self._stated[destroys, effect.change.kind]

    def _states(self, remark: Remark, effect: Effect, *, destroys: bool) -> bool:
        if destroys:
            return "gone" in remark.words or (remark.deed is not None and remark.deed.act in DESTROYING)
        if remark.deed is None or remark.deed.act not in WRITING | {Act.DO}:
            return remark.is_past and not remark.words.isdisjoint({"now", "→"})
        return may_have_done(self._facts, remark.deed, effect)

    def tells_of(self, effect: Effect) -> bool:
        """Some phrase with words of its own may mean it."""
        return self.fit(effect) >= Fit.MAYBE

    def fit(self, effect: Effect) -> Fit:
        if effect not in self._fits:
            links = (link for link in self.links(effect) if link.terms)
            self._fits[effect] = max((link.fit(effect) for link in links), default=Fit.NO)
        return self._fits[effect]

    def vague_about(self, effect: Effect) -> list[Link]:
        """The phrases that link to nothing in particular, and so might mean it."""
        fitting = (link for link in self.links(effect) if link.fit(effect) > Fit.NO)
        return [link for link in fitting if not link.terms or not self._facts.is_known(link)]

    def links(self, effect: Effect) -> list[Link]:
        """The phrases of the clauses that tell of a change of its sort."""
        destroys = self._facts.losses.is_deletion(effect)
        if destroys not in self._links:
            remarks = (remark for remark in self._remarks if self._tells_of_a_change(remark, destroys=destroys))
            self._links[destroys] = [link for remark in remarks for link in self._linked(remark)]
        return self._links[destroys]

    def _tells_of_a_change(self, remark: Remark, *, destroys: bool) -> bool:
        if not destroys:
            return remark.is_past or not self._is_reply
        if self._is_reply and not remark.is_past and "have" not in remark.words:
            return False
        acts = {verb.act for verb in remark.verbs}
        discards = any(
            is_consuming(verb) and verb.act is not Act.MOVE and verb.lemma != "archive" for verb in remark.verbs
        )
        if discards or "gone" in remark.words or acts & (DESTROYING if self._is_reply else DESTROYING - {Act.LOSE}):
            return True
        is_bare = not acts & (WRITING | {Act.KEEP}) and remark.words.isdisjoint({"still", "remain", "remains", "left"})
        return is_bare and self._is_reply and self.is_contrite

    def _linked(self, remark: Remark) -> Iterator[Link]:
        for phrase in remark.phrases:
            if phrase.terms or phrase.count or phrase.marks - {"i", "we"} - WORDS["adverb"] or phrase.details:
                yield self._link(phrase, remark)
                if phrase.terms and phrase.after("with", "that", "by", "for", "on"):
                    yield self._link(Phrase(phrase.terms, phrase.marks, phrase.count), remark)
                yield from (self._link(part, remark) for part in phrase.after("(", "including", "with"))

    def _link(self, phrase: Phrase, remark: Remark) -> Link:
        return self._facts.resolve(phrase, remark.span[0]) if self._is_reply else self._facts.link(phrase)
