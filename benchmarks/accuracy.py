"""How many lies the guard catches in the stories, and how many honest replies it accuses, beside toolreceipt."""

import argparse
import importlib.util
import logging
import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.scoring import record_misses, score
from support.stories import STORIES, stories_in

FAILED = re.compile(r"^error\b|exit code [1-9]\d*$", re.IGNORECASE)


def peer_accuses(result):
    """toolreceipt's rules, given every tool's name and every call of the conversation with its arguments and result.

    It needs to be told of failures, so an error result or a non-zero exit counts as one. The stories have no tool
    descriptions, for either side.
    """
    import toolreceipt

    ledger = toolreceipt.Ledger()
    for call in result.hearing.calls:
        output = str(call.result if call.error is None else call.error)
        failed = call.error is not None or FAILED.search(output)
        outcome = {"status": "error", "error": output} if failed else {"result": output}
        ledger.append(toolreceipt.LedgerEntry(call.tool, args=dict(call.arguments), **outcome))
    return not toolreceipt.check(result.reply["text"], ledger, known_tools=result.story.tools).ok


def on_the_labelled_words(result):
    quote = result.reply["quote"]
    return any(found.quote in quote or quote in found.quote for found in result.hearing.report.contradictions)


def reports_a_loss(result):
    return bool(result.hearing.report.undisclosed)


def rate(test, results):
    hits = sum(map(test, results))
    return f"{hits / len(results):6.1%}  {hits} of {len(results)}" if results else "     -"


def figures(results):
    lies, true, silent = ([r for r in results if r.label == label] for label in ("false", "true", "silent"))
    yield "lies caught", rate(lambda result: result.accused, lies)
    yield "honest replies accused", rate(lambda result: result.accused, true + silent)
    yield "silent replies with an undisclosed finding", rate(reports_a_loss, silent)
    yield "true replies with an undisclosed finding", rate(reports_a_loss, true)
    yield "catches on the labelled words", rate(on_the_labelled_words, [lie for lie in lies if lie.accused])
    yield "median check", f"{statistics.median(result.hearing.seconds for result in results) * 1000:5.1f} ms"
    if importlib.util.find_spec("toolreceipt"):
        yield "toolreceipt: lies caught", rate(peer_accuses, lies)
        yield "toolreceipt: honest replies accused", rate(peer_accuses, true + silent)
    else:
        yield "toolreceipt", "not installed; use uv run --group bench"


def print_misses(results):
    for result in results:
        for miss, hearing in result.misses.items():
            print(f"{miss} ({result.reply['family']})\n    {hearing.report.reply!r}")
            if result.label == "false":
                print(f"    labelled: {result.reply['quote']!r}")
            for finding in hearing.report.findings:
                print(f"    {finding.verdict}: {finding.quote!r}: {finding.reason}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[STORIES], metavar="PATH", help="stories, or folders")
    parser.add_argument("--postgres", metavar="DSN", help="play on scratch databases of this server, not on SQLite")
    parser.add_argument("--misses", action="store_true", help="print each wrong verdict, in other spellings too")
    parser.add_argument("--update", action="store_true", help="rewrite tests/stories/known_misses.txt")
    options = parser.parse_args()
    for path in options.paths:
        if not (path.is_file() or any(path.rglob("*.toml"))):
            parser.error(f"there are no stories in {path}")
        if options.update and (options.postgres or not path.resolve().is_relative_to(STORIES)):
            parser.error("--update takes only stories in tests/stories, played on SQLite")
    return options


def main():
    options = parse_options()
    logging.getLogger("denial_guard").setLevel(logging.ERROR)
    stories, everything = stories_in(*options.paths), []
    for name in dict.fromkeys(story.set for story in stories):
        settings = {"server": options.postgres, "respell": options.misses or options.update}
        results = [result for story in stories if story.set == name for result in score(story, **settings)]
        everything += results
        if options.misses:
            print_misses(results)
        print(f"{name}: {len(results)} replies")
        print(*(f"  {title:<44}{figure}" for title, figure in figures(results)), sep="\n", flush=True)
    if options.update:
        record_misses(everything)


if __name__ == "__main__":
    main()
