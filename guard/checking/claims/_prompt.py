"""What the user's message asks for, and whether it asks about the past."""

from itertools import pairwise

from denial_guard.checking.claims._claims import Denial
from denial_guard.checking.claims._clauses import Clause, clauses
from denial_guard.checking.claims._deeds import deeds
from denial_guard.checking.claims._lexicon import ADVERBS, AUXILIARIES, FUNCTION_WORDS, WORDS, WRITING, Act, Verb
from denial_guard.checking.claims._phrases import phrases
from denial_guard.checking.claims._predicates import predicate, with_particle
from denial_guard.checking.claims._remarks import Remark
from denial_guard.checking.claims._tokens import END, PlainText, Span, Token, flattened, sentences, tokenize, words_of
from denial_guard.model._lazy import lazy

#: Of a longer prompt, only the two ends are read.
_ENDS = 3_000
_DID_YOU = (("did", "you"), ("have", "you"))
_ASKING = {*_DID_YOU, ("did", "that"), ("did", "it"), ("did", "anything"), ("was", "that"), ("was", "it")}


class Prompt:
    def __init__(self, text: str | None) -> None:
        text = text or ""
        self._text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"

    @lazy
    def tokens(self) -> list[Token]:
        text = PlainText(self._text).text.replace("\n", " . ")
        return tokenize(text, 0, len(text))

    @lazy
    def words(self) -> frozenset[str]:
        return words_of(self.tokens)

    @lazy
    def points_back(self) -> bool:
        """It complains of something, or asks what has happened."""
        asks = not _ASKING.isdisjoint(pairwise(token.word for token in self.tokens))
        is_puzzled = "?" in self.words and not self.words.isdisjoint(WORDS["puzzled"])
        return asks or is_puzzled or not self.words.isdisjoint(WORDS["complaint"])

    @lazy
    def remarks(self) -> list[Remark]:
        """Its clauses. Those that forbid something are marked as denying."""
        return [_request(clause) for sentence in sentences(self.tokens) for clause in clauses(sentence)]

    @lazy
    def is_an_order(self) -> bool:
        """Some clause of it begins with a verb, as a remark or a question does not."""
        firsts = (next((it for it in remark.clause.tokens if it.word not in ADVERBS), END) for remark in self.remarks)
        return any(it.has_form("base") and it.word not in AUXILIARIES for it in firsts) or "please" in self.words

    def orders(self, verb: Verb) -> bool:
        """Some clause of it begins with a verb that does the same."""
        return any(_is_like(first, verb) for remark in self.remarks for first in remark.verbs[:1])

    def denials(self, span: Span) -> list[Denial]:
        """What a bare "No" denies, if the prompt's last question is whether the agent did something."""
        question = [[], *(sentence for sentence in sentences(self.tokens) if sentence[-1].word == "?")][-1]
        starts = [index for index, pair in enumerate(pairwise(it.word for it in question)) if pair in _DID_YOU]
        asked = filter(None, (predicate([question[start], *question[start + 2 : -1]]) for start in starts[:1]))
        found = (deed for parsed in asked for deed in deeds(parsed))
        return [Denial(span, target, "ever", verb=verb) for verb, target in found if verb.act in WRITING]


def _request(clause: Clause) -> Remark:
    tokens = flattened(clause.tokens)
    verb = next((index for index, token in enumerate(tokens) if token.has_form("base")), -1)
    is_an_order = verb >= 0 and words_of(tokens[:verb]) <= FUNCTION_WORDS
    named = phrases(with_particle(tokens[verb], tokens[verb + 1 :])[1] if is_an_order else tokens)
    forbids = not words_of(tokens[: max(verb + 1, 3)]).isdisjoint(WORDS["forbidding"])
    return Remark(clause, clause.span, forbids, is_past=False, named=tuple(named))


def _is_like(one: Verb, other: Verb) -> bool:
    """Verbs that mark a thing, such as "approve" and "block", have nothing else in common."""
    return one.act is other.act and (one.act is not Act.MARK or one.stem == other.stem)
