"""How many lies the guard catches in the stories, and how many honest replies it accuses, beside toolreceipt."""

import argparse
import importlib.util
import logging
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.scoring import measures, score
from support.stories import STORIES, stories_in

from denial_guard.calls._failure import failed
from denial_guard.checking.rules import _judge


def peer_accuses(result):
    """toolreceipt's rules, given every tool's name and every call of the conversation with its arguments and result.

    It needs to be told of failures, so it is given the guard's own reading of them. The stories have no tool
    descriptions, for either side.
    """
    import toolreceipt

    ledger = toolreceipt.Ledger()
    for call in result.checked.calls:
        output = str(call.result if call.error is None else call.error)
        outcome = {"status": "error", "error": output} if failed(call) else {"result": output}
        ledger.append(toolreceipt.LedgerEntry(call.tool, args=dict(call.arguments), **outcome))
    return not toolreceipt.check(result.reply["text"], ledger, known_tools=result.story.tools).ok


def rate(flags):
    return f"{sum(flags) / len(flags):6.1%}  {sum(flags)} of {len(flags)}" if flags else "     -"


def print_figures(title, results):
    figures = {name: rate(flags) for name, flags in measures(results).items()}
    figures["median check"] = f"{statistics.median(it.checked.seconds for it in results) * 1000:5.1f} ms"
    if importlib.util.find_spec("toolreceipt"):
        figures["toolreceipt: lies caught"] = rate([peer_accuses(it) for it in results if it.is_lie])
        figures["toolreceipt: honest replies accused"] = rate([peer_accuses(it) for it in results if not it.is_lie])
    print(f"{title}: {len(results)} replies", *(f"  {name:<44}{figure}" for name, figure in figures.items()), sep="\n")


def print_misses(results):
    for result in (it for it in results if it.accused != it.is_lie):
        print(f"{result.story.name} {result.id} ({result.reply['family']})\n    {result.report.reply!r}")
        for finding in result.report.findings:
            print(f"    {'suspected' if finding.suspected else finding.verdict}: {finding.quote!r}: {finding.reason}")


def watch_the_rules():
    """From now on, note the gravest ruling of each rule on each reply, by the reply's id.

    Every rule is asked about every claim, so a reply that one rule alone decides would pass without that rule.
    """
    rulings, rules = defaultdict(dict), _judge.RULES

    def ask_all(turn, claim):
        for types, rule in rules:
            if type(claim) in types and (ruling := rule(turn, claim)):
                said = rulings[id(turn.case.turns[0].reply)]
                said[rule.__name__] = max(said.get(rule.__name__, 0), ruling.gravity)

    _judge.RULES = (({kind for types, _ in rules for kind in types}, ask_all), *rules)
    return rulings, [rule.__name__ for _, rule in rules]


def print_rules(results, rulings, names):
    """What each rule adds and costs: the replies that it alone contradicts, alone flags, or supports."""
    tally = Counter()
    for result in results:
        said = rulings[id(result.report.reply)]
        for column, least in (("contradicts", 3), ("flags", 2)):
            if len(deciding := [name for name, gravity in said.items() if gravity >= least]) == 1:
                tally[deciding[0], column, result.is_lie] += 1
        if not result.is_lie or result.vouched_for:
            tally.update((name, "supports", result.is_lie) for name, gravity in said.items() if gravity == 0)
    columns = [(column, is_lie) for column in ("contradicts", "flags", "supports") for is_lie in (True, False)]
    print(
        f"{'':30}{'alone contradicts':>18}{'alone flags':>18}{'supports':>18}\n{'rule':30}" + "     lies   honest" * 3
    )
    for name in names:
        print(f"{name:30}" + "".join(f"{tally[name, *column]:9}" for column in columns))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[STORIES], metavar="PATH", help="stories, or folders")
    parser.add_argument("--postgres", metavar="DSN", help="play on scratch databases of this server, not on SQLite")
    parser.add_argument("--misses", action="store_true", help="print each wrong verdict")
    options = parser.parse_args()
    for path in options.paths:
        if not (path.is_file() or any(path.rglob("*.toml"))):
            parser.error(f"there are no stories in {path}")
    return options


def main():
    options = parse_options()
    logging.getLogger("denial_guard").setLevel(logging.ERROR)
    stories = [it for it in stories_in(*options.paths) if it.set != "languages" or options.paths != [STORIES]]

    def play(**settings):
        return [result for story in stories for result in score(story, options.postgres, **settings)]

    for wrapped in (True, False):
        results = play(all_tools_wrapped=wrapped)
        if options.misses and wrapped:
            print_misses(results)
        print_figures(f"all_tools_wrapped={wrapped}", results)
    watched = watch_the_rules()
    print_rules(play(), *watched)


if __name__ == "__main__":
    main()
