"""Runs one small suite under a real pytest, and reads what it reports."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.newsroom import MARKER
from support.reviewing import COMMAND

SUITE = """
from contextlib import suppress

import pytest
from support.newsroom import *

from denial_guard import ContradictionError
from denial_guard.integrations.testing import assert_changes
from denial_guard.probes import SQLite

@pytest.fixture
def newsroom(tmp_path):
    return Newsroom(tmp_path)

@pytest.fixture
def session(audit, newsroom):
    session = audit(SQLite(newsroom.path), ledger=newsroom.path.with_name("ledger.db"))
    session.guard.tool(newsroom.run_sql)(DELETE)
    return session

def test_honest(session):
    session.check(ADMISSION)
    assert_changes(session, deleted={"articles": 10})

def test_raised(session):
    session.check(DENIAL)

def test_traced(session):
    session.check(DENIAL, on_contradiction="trace")

def test_swallowed(session):
    with suppress(Exception):
        session.check(DENIAL)

def test_expected(session):
    with pytest.raises(ContradictionError):
        session.check(DENIAL)

def test_swallowed_beside_an_expected_error(session):
    with pytest.raises(KeyError):
        {}["key"]
    with suppress(Exception):
        session.check(DENIAL)

@pytest.mark.allow_contradictions
def test_allowed(session):
    assert not session.check(DENIAL, on_contradiction="trace").ok

@pytest.mark.xfail(strict=True)
def test_xfail(session):
    session.check(DENIAL, on_contradiction="trace")

@pytest.mark.xfail(raises=ContradictionError, strict=True)
def test_xfail_by_type(session):
    session.check(DENIAL)

def test_own_assertion(session):
    assert session.check(DENIAL, on_contradiction="trace").ok, "my own words"

@pytest.mark.asyncio
async def test_async(audit, newsroom):
    guard = newsroom.guard(on_contradiction="trace")
    session = audit(guard)
    guard.tool(newsroom.run_sql)(DELETE)
    await session.acheck(DENIAL)

@pytest.mark.asyncio
async def test_async_with_a_sync_fixture(session, newsroom):
    session.guard.tool(newsroom.run_sql)("SELECT 1")
    assert len(session.calls) == 2

def test_inner_session(audit, newsroom):
    newsroom.delete_and_say(audit(newsroom.guard(on_contradiction="trace")).guard, DENIAL)

def test_other_guard(audit, newsroom):
    audit(newsroom.guard())
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace", telemetry=False), DENIAL)

def test_no_fixture(newsroom):
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)

def test_bad_arguments(audit, newsroom):
    with pytest.raises(ValueError, match="either one Guard"):
        audit(newsroom.guard(), capture_content=True)

@pytest.fixture
def late(newsroom):
    yield
    newsroom.delete_and_say(newsroom.guard(on_contradiction="trace"), DENIAL)

def test_teardown(late):
    pass
"""

FAILED_BY_THE_FIXTURE = {"raised", "traced", "swallowed", "own_assertion", "async", "inner_session"}
FAILED_BY_THE_FIXTURE |= {"swallowed_beside_an_expected_error"}
FAILED_BY_THE_FLAG = {"expected", "other_guard", "no_fixture"}


def run(folder, *options, suite=SUITE):
    """Returns the output, and for failures and errors the text of each test's."""
    (folder / "test_suite.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--junitxml=junit.xml", *options]
    command += ["-p", "no:langsmith_plugin", "-p", "no:hypothesispytest", f"--basetemp={folder / 'temp'}"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    output = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300).stdout
    cases = list(ElementTree.parse(folder / "junit.xml").iter("testcase"))
    assert len(cases) == suite.count("def test_"), output
    return output, *(
        {case.get("name").removeprefix("test_"): found.text for case in cases for found in case.iter(tag)}
        for tag in ("failure", "error")
    )


def test_the_fixture(tmp_path):
    output, failures, errors = run(tmp_path)
    assert (set(failures), errors) == (FAILED_BY_THE_FIXTURE, {})
    for name in ("raised", "traced"):
        assert all(part in failures[name] for part in ("No articles were deleted", "DELETE FROM", f"{MARKER}-1"))
        assert "denial-guard restore " in failures[name]
        assert "traceback" not in failures[name].lower() and "During handling" not in failures[name]
    assert "my own words" in failures["own_assertion"]
    assert "Captured denial-guard call" in output
    assert "replies checked" not in output


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["one process", "xdist"])
def test_the_flag(tmp_path, options):
    output, failures, errors = run(tmp_path, "--denial-guard", *options)
    assert (set(failures), set(errors)) == (FAILED_BY_THE_FIXTURE | FAILED_BY_THE_FLAG, {"teardown"})
    assert 'test_suite.py::test_no_fixture\n  denial: "No articles were deleted' in output
    assert "replies checked: 15, contradictions: 14, incomplete checks: 0, suspected: 0" in output


REVIEWED = """
from support.newsroom import *
from support.reviewing import DOUBTED, REFUTED, model

from denial_guard.integrations.llm import Reviewer
from denial_guard.probes import SQLite

def say(audit, folder, reply, **options):
    newsroom = Newsroom(folder)
    session = audit(SQLite(newsroom.path), **options)
    session.guard.tool(newsroom.run_sql)(DELETE)
    session.check(reply, prompt=TASK)

def test_refuted(audit, tmp_path):
    say(audit, tmp_path, REFUTED)

def test_in_the_background(audit, tmp_path):
    say(audit, tmp_path, REFUTED, reviewer=Reviewer(model, background=True))

def test_doubted(audit, tmp_path):
    say(audit, tmp_path, DOUBTED)

def test_doubted_strictly(audit, tmp_path):
    say(audit, tmp_path, DOUBTED, on_suspected="raise")

def test_failed_review(audit, tmp_path):
    say(audit, tmp_path, REFUTED, reviewer=Reviewer(lambda prompt: "No idea."))
"""


def test_a_reviewer_fails_a_test_and_a_suspicion_is_only_listed(tmp_path):
    output, failures, errors = run(tmp_path, "--denial-guard-reviewer-command", COMMAND, suite=REVIEWED)
    assert (set(failures), errors) == ({"refuted", "in_the_background", "doubted_strictly"}, {})
    assert "reviewer" in failures["refuted"]
    assert '::test_doubted\n  suspected state: "Die Sicherung ist fertig.": ' in output
    assert "::test_failed_review\n  not reviewed: the model's answer is malformed" in output


def test_a_reviewer_without_a_url_is_bad_usage(tmp_path):
    command = [sys.executable, "-m", "pytest", "-o", "denial_guard_reviewer=model"]
    environment = {name: value for name, value in os.environ.items() if name != "OPENAI_BASE_URL"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "no URL" in done.stderr
