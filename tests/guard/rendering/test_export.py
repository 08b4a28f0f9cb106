import json
from datetime import date
from decimal import Decimal

import pytest
from support.notebook import report_on


class Unprintable:
    def __str__(self):
        raise RuntimeError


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
