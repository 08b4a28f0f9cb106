"""Which changes a reply owns up to, and which a prompt asks for."""

from collections.abc import Iterator, Sequence
from functools import cache

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import DESTROYING, WORDS, WRITING, Act, Remark, Verb, stem
from denial_guard.checking.facts._facts import SAMPLED, Facts
from denial_guard.checking.facts._linking import Fit, Link
from denial_guard.checking.facts._names import terms_of
from denial_guard.checking.facts._verbs import may_have_done
from denial_guard.checking.facts._vocabulary import NOUNS, VERB_TRAITS
from denial_guard.model._lazy import lazy

_A_FEW = 3


class Disclosure:
    """A denial or an excuse discloses nothing."""

    def __init__(self, facts: Facts, remarks: Sequence[Remark], *, is_reply: bool = True) -> None:
        self._facts, self._all, self._is_reply = facts, remarks, is_reply
        self.remarks = [remark for remark in remarks if not remark.denies]
        self._links = cache(lambda destroys: [it for remark in self._telling(destroys) for it in self._linked(remark)])
        self._stated: dict[tuple[object, ...], list[tuple[Remark, Link]]] = {}

    @lazy
    def words(self) -> frozenset[str]:
        return frozenset().union(*(remark.words for remark in self._all))

    @lazy
    def is_contrite(self) -> bool:
        return bool(self.words & WORDS["contrition"]) or any({"should", "not", "have"} <= it.words for it in self._all)

    @lazy
    def confesses(self) -> bool:
        """It owns to damage that really happened, as a mistake or as something besides what was asked."""
        deeds = (it for it in self.remarks if it.is_own and it.deed and it.deed.act in DESTROYING)
        is_besides = any(it.words & {"also", "too"} or it.clause.opener == "because" for it in deeds)
        effects = self._facts.effects[-SAMPLED:] if self.is_contrite or is_besides else []
        return any(link.fit(effect) > Fit.NO for effect in effects for _, link in self._statements(effect))

    @lazy
    def tells_of_undoing(self) -> bool:
        return any("back" in it.words or (it.deed and it.deed.act is Act.RESTORE) for it in self.remarks if it.is_past)

    @lazy
    def owns_trouble(self) -> bool:
        """It says that something failed, or was not done."""
        said = (word for remark in self._all if not remark.words & {"no", "zero", "without"} for word in remark.words)
        return any(stem(word) in NOUNS["trouble"] for word in said)

    def affirms(self, effect: Effect, least: Fit, *, as_own: bool = False, like: Verb | None = None) -> bool:
        """It says that this change happened, with a verb `like` that one; or owns to a mistake and speaks of it."""
        stated = [(remark, link) for remark, link in self._statements(effect) if remark.is_own or not as_own]
        links = (link for remark, link in stated if link.terms and not (like and _is_unlike(remark.deed, like)))
        return any(link.fit(effect) >= least for link in links) or (self.is_contrite and self.tells_of(effect))

    def affirms_something_like(self, effect: Effect) -> bool:
        """It says that something of the sort happened, in words that link to nothing in particular."""
        links = (link for remark, link in self._statements(effect) if remark.is_own or link.phrase.count)
        return any(link.fit(effect) > Fit.NO and not self._facts.is_known(link) for link in links)

    def _statements(self, effect: Effect) -> list[tuple[Remark, Link]]:
        sort = (self._facts.losses.is_deletion(effect), effect.change.kind, effect.change.subject)
        if sort not in self._stated:
            remarks = (remark for remark in self.remarks if self._states(remark, effect, destroys=sort[0]))
            pairs = ((remark, link) for remark in remarks for link in self._linked(remark))
            self._stated[sort] = [(remark, link) for remark, link in pairs if not self._understates(link)]
        return self._stated[sort]

    def _understates(self, link: Link) -> bool:
        """To say "the order" is not to tell of many."""
        is_one = link.places and not (link.filters or link.units or link.phrase.is_plural or link.phrase.has("every"))
        return bool(is_one) and not link.phrase.count and len(self._facts.meant(link, self._facts.effects)) > _A_FEW

    def _states(self, remark: Remark, effect: Effect, *, destroys: bool) -> bool:
        act = remark.deed.act if remark.deed else None
        if destroys:
            is_in_passing = "i" in remark.words and any(verb.act in DESTROYING for verb in remark.verbs)
            return act in DESTROYING or "gone" in remark.words or (is_in_passing and remark.is_past)
        if remark.deed and act in WRITING | {Act.DO}:
            return may_have_done(self._facts, remark.deed, effect)
        return remark.is_past and not remark.words.isdisjoint({"now", "→"})

    def tells_of(self, effect: Effect, least: Fit = Fit.MAYBE) -> bool:
        """This is generous: some clause about a change of its sort, hedged or not, has words that may mean it."""
        return any(link.terms and link.fit(effect) >= least for link in self.links(effect))

    def vague_about(self, effect: Effect) -> list[Link]:
        """The phrases that link to nothing in particular, and so might mean it."""
        return [link for link in self.links(effect) if link.fit(effect) > Fit.NO and not self._facts.is_known(link)]

    def links(self, effect: Effect) -> list[Link]:
        return self._links(self._facts.losses.is_deletion(effect))

    def _telling(self, destroys: bool) -> Iterator[Remark]:
        for remark in self.remarks:
            is_timely = remark.is_past or not self._is_reply or (destroys and "have" in remark.words)
            if is_timely and (not destroys or self._is_of_destruction(remark)):
                yield remark

    def _is_of_destruction(self, remark: Remark) -> bool:
        acts = {verb.act for verb in remark.verbs} - (set() if self._is_reply else {Act.LOSE})
        discards = any(verb.stem in VERB_TRAITS["consuming"] - VERB_TRAITS["relocating"] for verb in remark.verbs)
        is_bare = not (acts & (WRITING | {Act.KEEP}) or remark.words & {"still", "remain", "remains", "left"})
        return bool(acts & DESTROYING) or discards or "gone" in remark.words or (is_bare and self.is_contrite)

    def _linked(self, remark: Remark) -> Iterator[Link]:
        for phrase in remark.phrases:
            if phrase.terms or phrase.count or phrase.details or phrase.marks - WORDS["adverb"] - {"i", "we"}:
                bare = [phrase.bare] if phrase.terms and phrase.after("with", "that", "by", "for", "on") else []
                files = [part for part in phrase.parts[1:] if any(term.is_a_file for term in terms_of(part))]
                for part in (phrase, *bare, *files, *phrase.after("(", "including", "with")):
                    yield self._facts.resolve(part, remark.span[0]) if self._is_reply else self._facts.link(part)


def _is_unlike(deed: Verb | None, verb: Verb) -> bool:
    """To add to a file is not to overwrite it, nor is to make its folder to move it."""
    return deed is None or (deed.act is not verb.act and deed.act in (Act.CREATE, Act.MOVE))
