from contextlib import ExitStack, closing

import pytest

from denial_guard.probes import Files
from denial_guard.probes._files import _inotify


@pytest.fixture(params=["events", "scan"])
def watch(request, monkeypatch, tmp_path):
    """Makes probes of tmp_path, once as on a local disk and once as on a network mount."""
    if request.param == "scan":
        monkeypatch.setattr(_inotify, "LOCAL_FILE_SYSTEMS", {})
    with ExitStack() as stack:
        yield lambda folder=tmp_path, **options: stack.enter_context(closing(Files(folder, **options)))


@pytest.fixture
def write(tmp_path):
    def write(name, data="text\n"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write
