import pytest

from denial_guard.calls._test_runs import RUNS_TESTS, tally_in

SUMMARIES = {
    "=== 2 failed, 6 passed, 1 skipped in 0.31s ===": (6, 2, False),
    "\x1b[32m8 passed\x1b[0m, 2 warnings in 1.02s": (8, 0, True),
    "1 error in 0.08s": (0, 1, False),
    "Ran 5 tests in 0.001s\n\nOK (skipped=1)": (4, 0, True),
    "Ran 5 tests in 0.001s\n\nFAILED (failures=1, errors=1)": (3, 2, False),
    "Ran 5 tests in 0.001s\n\nOK (expected failures=1)": (5, 0, True),
    "Test Suites: 2 passed, 2 total\nTests:       1 failed, 7 passed, 8 total": (7, 1, False),
    "Test Suites: 1 failed, 1 passed, 2 total\nTests:       4 passed, 4 total": (4, 0, False),
    " Test Files  2 passed (2)\n      Tests  9 passed | 1 skipped (10)": (9, 0, True),
    "ok  \texample.com/a\t0.004s\nok  \texample.com/b\t(cached)": (None, 0, True),
    "--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\texample.com/a\t0.004s": (1, 1, False),
    "FAIL\texample.com/a [build failed]": (None, None, False),
    "test result: ok. 5 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 2 failed; 0 ignored": (6, 2, False),
    "12 examples, 1 failure": (11, 1, False),
}


@pytest.mark.parametrize("output", SUMMARIES)
def test_a_runners_summary_is_read(output):
    tally = tally_in(f"collecting\n{output}\n")
    assert (tally.passed, tally.failed, tally.ok) == SUMMARIES[output]


@pytest.mark.parametrize("output", ["", "3 files changed", "The 2 passed their exam"])
def test_other_output_has_no_tally(output):
    assert tally_in(output) is None


@pytest.mark.parametrize("command", ["pytest -q", "cd a && npm test", "go test ./...", "cargo test", "run_tests"])
def test_a_command_that_runs_tests(command):
    assert RUNS_TESTS.search(command)


@pytest.mark.parametrize("command", ["cat pytest.ini", "rm tests/test_a.py", "npm install", "go build ./..."])
def test_a_command_that_does_not(command):
    assert not RUNS_TESTS.search(command)
