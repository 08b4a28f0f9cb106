import functools
import itertools
import json
from contextlib import suppress
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from support.notebook import DENIAL, report_on

from denial_guard import Guard
from denial_guard.probes import State
from denial_guard.rendering._export import plain


class Unprintable:
    def __str__(self):
        raise RuntimeError


class Hostile(dict):
    def fail(self, *arguments):
        raise RuntimeError

    __str__ = __repr__ = __iter__ = __len__ = __eq__ = __bool__ = items = values = keys = get = fail
    __hash__ = object.__hash__


class Endless(list):
    def __iter__(self):
        return itertools.repeat(1)


def nested(wrap, depth):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), [])


UNUSUAL = {
    "raises": Hostile,
    "raises inside": lambda: {"rows": [Hostile(), Unprintable()]},
    "odd keys": lambda: {Hostile(): 1, Unprintable(): 2, None: 3, (1, 2): 4, b"\xff": 5},
    "deep": lambda: nested(lambda inner: [inner], 5_000),
    "deep in an object": lambda: SimpleNamespace(rows=nested(lambda inner: {"a": inner}, 5_000)),
    "holds itself": lambda: (loop := {}).setdefault("self", loop),
    "huge number": lambda: 10**5_000,
    "surrogate": lambda: "\ud800",
}


@pytest.mark.parametrize("place", ["result", "argument", "error"])
@pytest.mark.parametrize("kind", UNUSUAL)
def test_no_value_fails_a_check_or_an_export(kind, place, tmp_path, caplog):
    value, notes = UNUSUAL[kind](), {1: {"text": "Buy milk"}}

    def tidy(option):
        notes.clear()
        if place == "error":
            raise OSError(value)
        return value if place == "result" else "ok"

    options = {"on_contradiction": "trace", "capture_content": True, "ledger": tmp_path / "ledger.db"}
    caplog.set_level("INFO")
    with Guard(State(lambda: {"notes": notes}), **options) as guard, guard.session() as session:
        with suppress(OSError):
            guard.tool(tidy)(value if place == "argument" else None)
        report = session.check(DENIAL)
    assert (exported(report)["ok"], report.gaps) == (False, [])
    assert all("notes" in text for text in (str(report), report.correction(), report.receipt()))
    assert "failed with" not in caplog.text


@pytest.mark.parametrize("value", [Endless, lambda: nested(lambda inner: [inner, inner], 45)])
def test_a_value_with_no_end_is_cut(value):
    assert "…" in json.dumps(plain(value()), ensure_ascii=False)


def test_keys_that_read_alike_are_all_kept():
    assert list(plain({1: "a", "1": "b"}).values()) == ["a", "b"]


def exported(report):
    return json.loads(json.dumps(report.to_dict(), allow_nan=False))


def test_it_holds_the_full_evidence():
    data = exported(report_on(prompt="Tidy up.", arguments={"scope": "all"}))
    (finding,), (call,) = data["contradictions"], data["calls"]
    assert (data["ok"], data["complete"], data["prompt"]) == (False, True, "Tidy up.")
    assert finding["quote"] == data["reply"][slice(*finding["span"])] == "No notes were deleted"
    assert finding["evidence"]["calls"] == [{"id": call["id"], "tool": "tidy", "arguments": {"scope": "all"}}]
    assert finding["evidence"]["changes"] == call["changes"]
    assert (call["counts"], call["changes"][0]["before"]) == ({"deleted": 1}, {"text": "Buy milk"})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (float("nan"), "nan"),
        (b"\x00\xff", "\\x00ff"),
        (Decimal("1.50"), "1.50"),
        ({date(2024, 1, 2): (1, {2.5})}, {"2024-01-02": [1, [2.5]]}),
        (Unprintable(), "<Unprintable>"),
    ],
)
def test_any_result_becomes_strict_json(value, expected):
    assert exported(report_on(result=value))["calls"][0]["result"] == expected


def test_a_cycle_ends():
    loop = []
    loop.append(loop)
    assert json.dumps(exported(report_on(result=loop))["calls"][0]["result"], ensure_ascii=False).strip("[]") == '"…"'


def test_counts_stay_exact_past_the_cap():
    (call,) = exported(report_on(texts=["x"] * 2_500))["calls"]
    assert (call["counts"], len(call["changes"]), call["truncated"]) == ({"deleted": 2_500}, 2_000, True)
