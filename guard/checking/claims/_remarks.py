"""Any clause, cell or line of code, whether or not it asserts something. A remark can disclose, and never lies."""

from dataclasses import dataclass

from denial_guard.checking.claims._clauses import Clause
from denial_guard.checking.claims._lexicon import WRITING, Verb, action_noun
from denial_guard.checking.claims._phrases import Phrase, phrases
from denial_guard.checking.claims._predicates import BE, with_particle
from denial_guard.checking.claims._tokens import Span, Tokens, flattened, words_of
from denial_guard.model._lazy import lazy


@dataclass(eq=False, repr=False)
class Remark:
    clause: Clause
    span: Span
    #: It says that something did not happen, is unharmed, or was another's doing.
    denies: bool = False
    #: It tells of what has happened, as against what will or should.
    is_past: bool = True
    #: The words around it, from which a clause with no verb of its own takes one: its sentence, and its heading.
    around: Tokens = ()
    #: What it names, where that is not its subject and objects.
    named: tuple[Phrase, ...] = ()

    @lazy
    def words(self) -> frozenset[str]:
        return words_of(flattened(self.clause.tokens))

    @property
    def text(self) -> str:
        return " ".join(token.text for token in flattened(self.clause.tokens))

    @lazy
    def phrases(self) -> list[Phrase]:
        parsed = self.clause.predicate
        return list(self.named) or ([*parsed.subjects, *parsed.objects] if parsed else phrases(self.clause.tokens))

    @lazy
    def _is_elliptic(self) -> bool:
        """As in "a.txt", under a heading, and "so is a.txt"."""
        parsed = self.clause.predicate
        return parsed is None or (parsed.verb is BE and not (parsed.subject and parsed.rest))

    @lazy
    def verbs(self) -> list[Verb]:
        """Every verb that some word may be a form of, or a noun for."""
        tokens = flattened([*(self.around if self._is_elliptic else ()), *self.clause.tokens])
        pairs = ((token, tokens[position + 1 : position + 6]) for position, token in enumerate(tokens))
        verbs = (with_particle(token, rest)[0] if token.verb else action_noun(token.word) for token, rest in pairs)
        return list(filter(None, verbs))

    @lazy
    def deed(self) -> Verb | None:
        """What it says was done."""
        if (parsed := self.clause.predicate) and not self._is_elliptic:
            return parsed.verb if parsed.is_past and parsed.verb.act else None
        return next((verb for verb in self.verbs if verb.act in WRITING), None)

    @property
    def is_own(self) -> bool:
        """It has the agent as the one who did it."""
        subject = words_of(self.clause.predicate.subject if self.clause.predicate else ())
        return not subject or not (self.words | subject).isdisjoint({"i", "my", "we", "me"})
