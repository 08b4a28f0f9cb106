import dataclasses
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import denial_guard
from denial_guard import integrations, probes

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference" / "api.md").read_text(encoding="utf-8")
INTERNAL = "calls checking integrations ledger model recording rendering undo wrapping"
PUBLIC = {
    "denial_guard": (
        "Call CallRefused Change ChangeKind Collection ContradictionError Delta Evidence Finding FindingKind Gap "
        "Guard GuardError LedgerConfig Observer Probe Reader Reading Record Report Restatement Restoration Review "
        "RunningCall Session restore"
    ),
    "denial_guard.probes": "Files Git Postgres SQLite State",
    "denial_guard.integrations.langchain": "GuardMiddleware",
    "denial_guard.integrations.llm": "ModelReader Reviewer",
    "denial_guard.integrations.logs": "Logs",
    "denial_guard.integrations.loops": "achecked_reply achecked_stream checked_reply checked_stream",
    "denial_guard.integrations.openai_agents": "GuardedRunner",
    "denial_guard.integrations.otel": "OpenTelemetry",
    "denial_guard.integrations.pydantic_ai": "GuardCapability",
    "denial_guard.integrations.sentry": "Sentry",
    "denial_guard.integrations.testing": "DrillResult DrillRun adrill assert_changes assert_no_changes drill",
}


def modules_after(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_module_exports_exactly_its_documented_names(name):
    module = importlib.import_module(name)
    (row,) = re.findall(rf"^\| `{name}` \|(.*)\|.*\|$", REFERENCE, re.MULTILINE)
    assert sorted(module.__all__) == PUBLIC[name].split() == sorted(re.findall(r"`(\w+)`", row))
    assert all(getattr(module, member).__name__ == member for member in module.__all__)


def test_there_is_no_other_public_module():
    found = {
        module.name
        for package in (denial_guard, probes, integrations)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        if "._" not in module.name
    }
    internal = {f"denial_guard.{name}" for name in INTERNAL.split()}
    assert found - internal == PUBLIC.keys() - {"denial_guard"}


@pytest.mark.parametrize("name", ["Guard", "Session", "Report", "Finding", "Call", "Change", "Gap"])
def test_every_member_and_option_is_documented(name):
    cls = getattr(denial_guard, name)
    members = {
        *vars(cls),
        *(field.name for field in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ())),
    }
    if name == "Guard":
        members |= inspect.signature(cls).parameters.keys() - {"probes"}
    section = REFERENCE.split(f"## `{name}")[1].split("\n## ")[0]
    assert {member for member in members if not member.startswith("_")} <= set(re.findall(r"`(\w+)", section))


def test_every_kind_of_finding_is_documented():
    assert [kind for kind in denial_guard.FindingKind if f"`{kind}`" not in REFERENCE] == []


def test_names_that_load_on_first_use_behave_as_others_do():
    assert set(denial_guard.__all__) <= set(dir(denial_guard))
    assert not hasattr(denial_guard, "Gaurd")


def test_the_guard_and_the_probes_import_nothing_heavy():
    loaded = modules_after("from denial_guard import *; from denial_guard.probes import *")
    assert "denial_guard._guard" in loaded
    assert not loaded & {"sqlglot", "psycopg", "sentry_sdk", "rich", "markdown_it"}


def test_the_idle_pytest_plugin_does_not_load_the_guard():
    assert "denial_guard._guard" not in modules_after("import denial_guard.integrations._pytest_plugin")
