"""Running git without the repository's hooks, its file monitor or the network."""

from __future__ import annotations

import os
import subprocess

from denial_guard.model._errors import GuardError

_TIMEOUT = 60
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
_OPTIONS = ("--no-replace-objects", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
#: Of git's variables, only these are passed on. Others, such as GIT_DIR, would point it at another repository.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_DIRECTORIES")


class GitFailed(GuardError):
    """Git ended with an error. Its own words may hold paths, so they are kept out of the message."""

    def __init__(self, command: str, status: int, said: str) -> None:
        super().__init__(f"git {command} failed with status {status}")
        self.said = said


def run_git(folder: str, *arguments: str, given: str = "", fine: tuple[int, ...] = (0,)) -> bytes:
    """What git prints, for `given` as its input. It raises GitFailed unless the exit status is one of `fine`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_INHERITED)}
    done = subprocess.run(
        ["git", "-C", folder, *_OPTIONS, *arguments],
        input=os.fsencode(given),
        capture_output=True,
        env=inherited | _ENVIRONMENT,
        timeout=_TIMEOUT,
    )
    if done.returncode not in fine:
        raise GitFailed(arguments[0], done.returncode, os.fsdecode(done.stderr).strip())
    return done.stdout
