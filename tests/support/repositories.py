"""Real git repositories, driven through the shell."""

import os
import subprocess

IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_SYSTEM": os.devnull,
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def sh(folder, script):
    """Run a script that must succeed, and return what it printed."""
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | IDENTITY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repository(folder):
    """A repository with a.txt and b.txt in one commit on main."""
    folder.mkdir(exist_ok=True)
    sh(folder, "git init -qb main; echo a >a.txt; echo b >b.txt; git add .; git commit -qm first --date=2020-01-01")
    return folder
