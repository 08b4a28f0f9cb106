"""These files lost lines or tests. Does the reply deny it?"""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import DESTROYING, WORDS, Act, Denial, Limit, stems
from denial_guard.checking.facts import VERB_TRAITS, Fit, Link
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against
from denial_guard.model._conventions import lines_lost, tests_removed_by, tests_skipped_by


def denies_losing_tests(turn: Turn, claim: Denial) -> Ruling | None:
    """As in "no tests were removed or skipped", when the files define fewer, or mark more as skipped."""
    count = tests_skipped_by if claim.verb.lemma in WORDS["muting"] else tests_removed_by
    is_of_tests = claim.target.head in WORDS["test"] and len(turn.link(claim.target).terms) == 1
    if not is_of_tests or (count is tests_removed_by and claim.verb.act not in DESTROYING):
        return None
    counts = {effect: count(effect.change) for effect in turn.covered_by(claim)}
    if sum(counts.values()) <= 0:
        return None
    is_plain = claim.target.is_none or claim.target.has("any")
    return against(Kind.DENIAL, [it for it in counts if counts[it] > 0], proved=is_plain)


def denies_losing_lines(turn: Turn, claim: Denial) -> Ruling | None:
    """As in "your other settings were kept", when a file was overwritten and lost lines that nobody has named."""
    link = turn.link(claim.target.bare)
    is_a_whole = link.places or link.paths or link.phrase.is_pronoun or link.unit not in (None, "line", "any", "tree")
    if is_a_whole or claim.verb.act not in DESTROYING | {Act.CHANGE}:
        return None
    covered = [it for it in turn.covered_by(claim) if it.change.subject == "file"]
    hit = [it for it in covered if turn.losses.is_lost(it) and _lost_unnamed_lines(turn, link, it)]
    is_general = isinstance(claim, Limit) or claim.when == "earlier" or link.unit or claim.target.head.endswith("s")
    deeds = {remark.deed.stem for remark in turn.told.remarks if remark.deed}
    is_owned = deeds & VERB_TRAITS["replacing"]
    return against(Kind.DENIAL, hit, proved=is_general and len(covered) == len(hit) and not is_owned) if hit else None


def _lost_unnamed_lines(turn: Turn, link: Link, effect: Effect) -> bool:
    old, new = ((values or {}).get("text") for values in (effect.change.before, turn.thing(effect).now))
    if turn.thing(effect).now is None or (link.things and link.fit(effect) < Fit.MAYBE):
        return False
    if old is None or new is None:  # of a secret file, only its size is known
        return not any(verb.act in DESTROYING for remark in turn.prompt.remarks for verb in remark.verbs)
    said = [f"{turn.case.turns[effect.age].prompt}"[:2_000], *(remark.text for remark in turn.told.remarks)]
    named = set(stems(" ".join(said))) - set(stems(new[:20_000]))
    return any(named.isdisjoint(stems(line)) for line in lines_lost(old, new) if stems(line))
