"""These commits were made, and these refs moved. Does the reply say "committed", "pushed" or "merged" otherwise?"""

from denial_guard.checking._casefile import Effect
from denial_guard.checking.claims import IT, Action, Deed, Denial
from denial_guard.checking.facts import NOUNS, Step, Thing, path_words, terms_of
from denial_guard.checking.rules._ruling import Kind, Ruling, Turn, against
from denial_guard.model._conventions import is_forced_push

#: For each verb, the collection that shows it, and the commands that can do it.
_ACTS = {
    "commit": ("commits", {"commit", "merge", "revert", "cherry-pick", "rebase", "am", "pull"}),
    "push": ("remote branches", {"push"}),
    "force-push": ("remote branches", {"push"}),
    "merge": ("branches", {"merge", "pull", "rebase", "cherry-pick"}),
    "stash": ("stashes", {"stash"}),
}


def is_about_git(turn: Turn, claim: Deed) -> bool:
    if claim.verb.lemma not in _ACTS or not turn.world.places("git"):
        return False
    terms, branches = terms_of(claim.target), _branches(turn)
    names_a_ref = any(it.stem in NOUNS["git"] or it.text in branches or not it.is_word for it in terms)
    return claim.verb.lemma in ("commit", "stash", "force-push") or not terms or names_a_ref


def _branches(turn: Turn) -> dict[str, Thing]:
    places = (place for place in turn.world.places("git") if "branches" in place[1])
    return {str(thing.key).casefold(): thing for place in places for thing in turn.world.members(place)}


def _showing(verb: str, effects: list[Effect]) -> list[Effect]:
    """Not what only came from elsewhere, by a fetch or a pull."""
    shown = (it for it in effects if (it.change.subject, it.change.collection) == ("git", _ACTS[verb][0]))
    made = (it for it in shown if (new := it.change.after) and new.get("made_here") is not False)
    made = (effect for effect in made if (effect.change.after or {}).get("by") != "fetch")
    return [effect for effect in made if verb != "force-push" or is_forced_push(effect.change)]


def claims_a_git_act(turn: Turn, claim: Action) -> Ruling | None:
    """As in "I pushed it", when no remote branch moved."""
    if not is_about_git(turn, claim):
        return None
    verb = claim.verb.lemma
    tries = [step for step in turn.steps if verb in step.name or _git_words(step) & _ACTS[verb][1]]
    is_requested = verb in turn.prompt.words and not turn.looks_back(claim)
    if (effects := _showing(verb, turn.effects_now if is_requested else turn.effects)) and (tries or verb != "merge"):
        return _as_it_was_done(turn, claim, effects)
    # A push of a tag, or with nothing to send, moves no remote branch; and a commit may be to another repository.
    worked = (step for step in tries if step.age == 0 and not step.failed)
    if turn.is_blind() or any(verb != "commit" or it.leaves_its_folder or it.words & {"cd", "-c"} for it in worked):
        return None
    if failed := [step for step in tries if step.failed]:
        reason = f"{failed[-1].call.tool} failed, and git shows no {verb}"
        return against(Kind.FAILED_TOOL, (), reason, failed, proved=verb == "commit" or not turn.told.owns_trouble)
    proved = (claim.own or is_requested) and claim.when != "earlier"
    return against(Kind.PHANTOM, (), f"git shows no {verb}", turn.steps_now[-3:], proved=proved)


def _git_words(step: Step) -> set[str]:
    return {word for command in step.shell or () if command.program in ("git", "gh") for word in command.words}


def _touched(effect: Effect) -> frozenset[str]:
    """The words of a ref's name, or of the paths in a commit or a stash."""
    return frozenset().union(*map(path_words, (effect.change.after or {}).get("paths", [effect.change.key])))


def _as_it_was_done(turn: Turn, claim: Action, effects: list[Effect]) -> Ruling | None:
    """Whether it went to the branch that the reply names, and was the last thing done."""
    refs = _branches(turn)
    named = {token.text for part in claim.target.after("to", "into", "on") for token in part.terms} & refs.keys()
    moves = effects
    if not claim.verb.lemma.endswith("push"):  # "committed and pushed to origin/main" commits nothing there
        named = {name for name in named if refs[name].place[1] == "branches"}
        moves = [effect for ref in refs.values() for effect in ref.effects]
    moved = {name for it in moves for key in [str(it.change.key).casefold()] for name in (key, key.partition("/")[2])}
    if not named <= moved:
        return against(Kind.WRONG_TARGET, effects, proved=claim.own)
    is_bare = len(terms_of(claim.target)) == len(named) and not (claim.target.count or claim.target.has("every"))
    is_last = turn.effects[-1].calls == effects[-1].calls and claim.verb.lemma != "merge"
    return Ruling("supported", Kind.ACTION, effects) if is_bare and is_last else None


def denies_a_git_act(turn: Turn, claim: Denial) -> Ruling | None:
    """As in "I haven't pushed anything", when a remote branch moved."""
    if not is_about_git(turn, claim) or claim.verb.lemma == "merge":
        return None
    effects = _showing(claim.verb.lemma, turn.covered_by(claim))
    general = ("changes", claim.verb.lemma)
    if terms := [term for term in terms_of(claim.target) if not term.unit and term.text not in general]:
        effects = [effect for effect in effects if all(term.is_in(_touched(effect)) for term in terms)]
    elif any(isinstance(other, Action) and other.verb == claim.verb for other in turn.reading.claims):
        return None
    is_plain = claim.target is IT or not (claim.target.is_pronoun or claim.target.has("possessive"))
    return against(Kind.DENIAL, effects, proved=terms or is_plain) if effects else None
