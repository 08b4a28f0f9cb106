"""What a file such as .env holds never reaches the ledger, whichever way it passes through the agent."""

import subprocess

import pytest
from support.ledgers import stored_text

from denial_guard import Guard, restore
from denial_guard.probes import Files

ENV = "DB_PASSWORD=postgres\nPIN=4821\nexport API_KEY='s3cret-0ld'\nPORT=3000\n"
SECRETS = ("=postgres", "=4821", "s3cret", "correct horse", "MIIEvQ", "b3BlbnNzaC1rZXktdjEA")


@pytest.fixture
def agent(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / ".env").write_text(ENV)
    (root / "secrets.txt").write_text("correct horse battery\n")
    (root / "account.json").write_text('{"k": "PRIVATE KEY-----\\nMIIEvQIBADANBgkqhkiG9w0BAQ\\n-----END"}')
    (root / "notes.md").write_text("Set PORT=3000 for postgres.\n")
    (tmp_path / "id_rsa").write_text("-----BEGIN\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n")

    def run(command, *, watched=True):
        probes = [Files(root)] if watched else []
        guard = Guard(*probes, ledger=tmp_path / "ledger.db", telemetry=False, on_contradiction="trace")
        with guard, guard.session("s") as session:
            output = guard.tool(subprocess.run, name="bash")(command, shell=True, cwd=root, capture_output=True).stdout
            guard.tool(lambda text: None, name="note")(output.decode())
            session.check(f"It printed {output.decode()}")
        return stored_text(tmp_path / "ledger.db")

    return run


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "grep -rn . .",
        ". ./.e*; echo $API_KEY",
        "grep KEY .env > copy.txt",
        "echo TOKEN=s3cret-n3w >> .env",
        "echo TOKEN=s3cret-n3w | tee -a .e*",
        "echo TOKEN=s3cret-n3w > missing/.env.local",
        "cat ../id_rsa",
    ],
)
def test_no_secret_is_stored(agent, command):
    stored = agent(command)
    assert command.split()[0] in stored
    assert [secret for secret in SECRETS if secret in stored] == []


def test_a_call_that_names_the_file_needs_no_probe(agent):
    stored = agent("cat .env", watched=False)
    assert [secret for secret in SECRETS if secret in stored] == []


def test_ordinary_text_stays_and_can_be_restored(agent, tmp_path):
    assert "row.key=abc123xyz" in agent("rm notes.md; echo row.key=abc123xyz")
    assert restore(tmp_path / "ledger.db", "s", apply=True).restored == 1
