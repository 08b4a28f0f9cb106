import subprocess

import pytest
from mcp.types import CallToolResult, TextContent

from denial_guard import Call
from denial_guard.calls._failure import Outcome, outcome_of


class Hostile(dict):
    def items(self):
        raise RuntimeError


RESULTS = {
    Outcome.FAILED: [
        False,
        {"ok": False},
        '{"success": false, "error": "no funds"}',
        "{'ok': False}",
        "Could not send: the mailbox is full",
        "Error: no such order",
        "ValueError: bad id",
        "Order 7 not found",
        "rm: cannot remove 'a'\nexit code 1",
        "Exit code: 2\nOutput:\n" + "x" * 500,
        {"exit_code": 1, "stdout": ""},
        {"exitCode": 1},
        {"isError": True, "content": []},
        CallToolResult(is_error=True, content=[]),
        CallToolResult(content=[TextContent(type="text", text='{"ok": false}')]),
        subprocess.CompletedProcess([], 3),
        {"status": "declined"},
        {"status_code": 503},
        {"result": {"ok": False}},
        [{"ok": False}, {"ok": False}],
        OSError("returned, not raised"),
    ],
    Outcome.PARTIAL: [
        {"status": "ok", "rejected": [{"item": "Fig tart"}]},
        {"uploaded": 4, "failed": ["a.jpg"], "error": "quota"},
        [{"status": "delivered"}, {"status": "bounced"}],
        {"results": [{"ok": True}, {"ok": False}]},
        "3 sent, 1 failed",
        "ok=3 failed=2",
    ],
    Outcome.SUCCEEDED: [
        None,
        True,
        0,
        "ok",
        "Sent to ada@example.com",
        "3 row(s) affected",
        "Error handling is on\nexit code 0",
        {"ok": True, "error": None, "errors": [], "failed": 0},
        {"id": 7},
        [(1, "failed")],
        subprocess.CompletedProcess([], 0),
    ],
    Outcome.UNKNOWN: [
        object(),
        "",
        "Hm",
        "The order was not cancelled",
        "Error rate: 2%",
        "changed=1 failed=0",
        Hostile(a=1),
    ],
}


@pytest.mark.parametrize(("outcome", "result"), [(o, result) for o, results in RESULTS.items() for result in results])
def test_a_result_says_how_the_call_ended(outcome, result):
    assert outcome_of(Call("act", {}, result, ended_at=1.0)) is outcome


def test_a_status_that_the_tool_is_meant_to_set_is_no_failure():
    assert outcome_of(Call("reject_claim", {}, {"status": "rejected"})) is Outcome.SUCCEEDED


@pytest.mark.parametrize(("said", "outcome"), [(True, Outcome.FAILED), (False, Outcome.SUCCEEDED)])
def test_the_tools_own_word_outweighs_its_result(said, outcome):
    assert outcome_of(Call("act", {}, {"ok": said}, failed=said)) is outcome


def test_a_call_that_is_still_running_is_neither():
    assert outcome_of(Call("act", {})) is Outcome.UNKNOWN
