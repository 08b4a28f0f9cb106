import pytest
from support.hooked import Agent
from support.repositories import make_repository

from denial_guard.integrations._hooks._events import Events
from denial_guard.integrations._hooks._installing import stop_resident
from denial_guard.integrations._hooks._project import Options, Project


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path, home, monkeypatch):
    """The current folder: a repository with a.txt and b.txt."""
    folder = make_repository(tmp_path / "my app")
    project = Project.at(folder)
    monkeypatch.chdir(folder)
    yield folder
    stop_resident(project)


@pytest.fixture
def start(folder):
    """Handles the project's events in this process, with some options."""
    opened = []

    def start(**options):
        Project.at(folder).save(Options(str(folder), **options))
        opened.append(Events(Project.at(folder)))
        return Agent(folder, opened[-1])

    yield start
    for events in opened:
        events.close()
