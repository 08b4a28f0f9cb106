"""What was said, called and changed, as lines in the order in which it happened."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from denial_guard.checking._casefile import Casefile, Effect, Turn
from denial_guard.checking.review._lines import Line, Rank, Weight, call_parts, change_parts, label, literal
from denial_guard.checking.review._names import Names
from denial_guard.checking.review._redaction import Redaction
from denial_guard.model._call import Call
from denial_guard.model._change import Bucket, ChangeKind, bucket_of
from denial_guard.rendering._phrases import counted

#: How many changes of one kind to one collection are listed for a turn. Those that the reply names come first.
MAX_LISTED = 40


class Conversation:
    def __init__(self, case: Casefile, names: Names, redaction: Redaction) -> None:
        self._case, self._names, self._redaction = case, names, redaction
        #: The changes that are counted and have no line, by topic.
        self.unlisted: Counter[str] = Counter()

    def lines(self) -> Iterator[Line]:
        for age, turn in reversed(list(enumerate(self._case.turns))):
            yield from self._turn(turn, age)
        yield from self._doubts()

    def _turn(self, turn: Turn, age: int) -> Iterator[Line]:
        yield self._said("User (earlier turn)" if age else "User (this turn)", turn.prompt, age)
        by_bucket: defaultdict[Bucket, list[Effect]] = defaultdict(list, {bucket: [] for bucket in turn.unlisted})
        for effect in turn.effects:
            by_bucket[bucket_of(effect.change)].append(effect)
        buckets = sorted(by_bucket)
        listed: defaultdict[Call, list[Line]] = defaultdict(list)
        for bucket in buckets:
            for line in self._listed(bucket, by_bucket[bucket], turn.unlisted[bucket]):
                listed[line.calls[0]].append(line)
        for call in turn.calls:
            yield self._call(call, age, listed[call])
            yield from listed[call]
        yield from (self._total(bucket, by_bucket[bucket], turn, age) for bucket in buckets)
        if age:
            yield self._said("Agent (earlier reply)", turn.reply, age)

    def _said(self, speaker: str, text: str | None, age: int) -> Line:
        words = "not recorded" if text is None else literal(self._redaction.redact(text))
        return Line([f"{speaker}: ", words], Weight.TALK, Rank.WRITE if age else Rank.FRAME, "earlier messages", age)

    def _call(self, call: Call, age: int, changes: list[Line]) -> Line:
        notable = call.error is not None or call.counts
        rank = min([Rank.WRITE if notable else Rank.OTHER, *(line.rank for line in changes)])
        return Line(call_parts(call, self._redaction), Weight.FACT, rank, f"calls of {label(call.tool)}", age, (call,))

    def _listed(self, bucket: Bucket, effects: list[Effect], not_kept: int) -> Iterator[Line]:
        effects = sorted(effects, key=_key_order)
        named = self._names.among([(e.change.key, e.change.before or e.change.after or {}) for e in effects])
        chosen = list(dict.fromkeys([*named, *range(len(effects))]))[:MAX_LISTED]
        topic = f"{bucket.kind} {_things(bucket)}s of {label(bucket.collection)}"
        self.unlisted[topic] += len(effects) - len(chosen) + not_kept
        usual = Rank.LOSS if bucket.kind is ChangeKind.DELETED else Rank.WRITE
        for index in sorted(chosen):
            effect = effects[index]
            parts = change_parts(effect.change, self._redaction)
            weight = Weight.FACT if effect.exact else Weight.INEXACT
            rank = Rank.NAMED if index in named else usual
            yield Line(parts, weight, rank, topic, effect.age, effect.calls, (effect.change,))

    def _total(self, bucket: Bucket, effects: list[Effect], turn: Turn, age: int) -> Line:
        keys = {id(effect) if effect.change.key is None else literal(effect.change.key) for effect in effects}
        number = len(keys) + turn.unlisted[bucket]
        doubted = bucket in self._case.unowned or any(gap.source == bucket.source for gap in turn.gaps)
        exact = not doubted and all(effect.exact for effect in effects)
        text = f"Total for {'that' if age else 'this'} turn: {counted(number, _things(bucket))} {bucket.kind}"
        return Line(
            [text, _place(bucket), "" if exact else " (the number is not certain)"],
            Weight.FACT if exact else Weight.INEXACT,
            Rank.LOST_TOTAL if bucket.kind is ChangeKind.DELETED else Rank.TOTAL,
            "totals",
            age,
            tuple(dict.fromkeys(call for effect in effects for call in effect.calls)),
            tuple(effect.change for effect in effects),
        )

    def _doubts(self) -> Iterator[Line]:
        case = self._case
        texts = [
            f"Not known to be the agent's: some {_things(bucket)}s were {bucket.kind}{_place(bucket)}"
            for bucket in sorted(case.unowned)
        ]
        gaps = dict.fromkeys(str(gap) for turn in case.turns for gap in turn.gaps)
        texts += [f"Not seen: {literal(self._redaction.redact(gap))}" for gap in gaps]
        return (Line([text], Weight.DOUBT, Rank.NAMED, "gaps and changes by others") for text in texts)


def _things(bucket: Bucket) -> str:
    return {"schema": "schema object", "git": "git record"}.get(bucket.subject, bucket.subject)


def _place(bucket: Bucket) -> str:
    return "" if bucket.subject in ("file", "folder") else f" in {label(bucket.collection)}"


def _key_order(effect: Effect) -> tuple[int, str]:
    """Probes promise no order. This one puts 9 before 10."""
    change = effect.change
    text = literal(change.before or change.after if change.key is None else change.key)
    return len(text) if change.subject == "row" else 0, text
