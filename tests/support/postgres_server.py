"""A real PostgreSQL for tests and benchmarks.

    with postgres_server() as server, fresh_database(server) as dsn: ...

Run as a script, it prints a DSN and serves until it is interrupted.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "max_connections": "200",
    "max_prepared_transactions": "4",
}


class NoPostgres(Exception):
    """There is neither a server to use nor the programs to start one."""


@contextmanager
def postgres_server():
    """The DSN of a superuser: DENIAL_GUARD_TEST_DSN, or else that of a throwaway cluster on a free loopback port."""
    if dsn := os.environ.get("DENIAL_GUARD_TEST_DSN"):
        yield dsn
        return
    programs, owner, password = find_programs(), _owner(), secrets.token_hex(12)
    # Root's own temporary folder may be closed to the user that the server runs as.
    with tempfile.TemporaryDirectory(prefix="denial-guard-pg-", dir="/tmp" if owner else None) as name:
        folder = Path(name)
        _create_cluster(programs, folder, password, owner)
        process, dsn = _start(programs, folder, password, owner)
        try:
            yield dsn
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


@contextmanager
def fresh_database(server):
    """The URL of a new, empty database, which is dropped afterwards."""
    name = f"test_{secrets.token_hex(6)}"
    create = "CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8'"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(sql.SQL(create).format(sql.Identifier(name)))
    try:
        yield url_of(server, dbname=name)
    finally:
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name)))


def url_of(dsn, **changes):
    """`dsn` as a URL, with some of its parameters changed."""
    parameters = conninfo_to_dict(dsn, **changes)
    user, password, host, port, dbname = (
        quote(str(parameters.pop(name, "")), safe="") for name in ("user", "password", "host", "port", "dbname")
    )
    login = f"{user}:{password}@" if password else f"{user}@" if user else ""
    query = f"?{urlencode(parameters, quote_via=quote)}" if parameters else ""
    return f"postgresql://{login}{host}{f':{port}' if port else ''}/{dbname}{query}"


def find_programs():
    """The folder that holds initdb and postgres."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    if initdb := shutil.which("initdb"):
        folders.append(Path(initdb).resolve().parent)
    if pg_config := shutil.which("pg_config"):
        folders.append(Path(subprocess.run([pg_config, "--bindir"], capture_output=True, text=True).stdout.strip()))
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    raise NoPostgres(
        "PostgreSQL is needed. Install it (apt install postgresql, brew install postgresql), "
        "or set DENIAL_GUARD_TEST_DSN to a superuser's DSN on a server made for tests."
    )


def _owner():
    """The arguments that make a subprocess run as someone else, because PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    import pwd

    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _create_cluster(programs, folder, password, owner):
    (folder / "password").write_text(password)
    if owner:
        for path in (folder, folder / "password"):
            os.chown(path, owner["user"], owner["group"])
    options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
    result = subprocess.run(
        [programs / "initdb", "--no-sync", *options, "data"], cwd=folder, capture_output=True, text=True, **owner
    )
    if result.returncode:
        raise RuntimeError(f"initdb failed:\n{result.stderr}")


def _start(programs, folder, password, owner):
    settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
    for _ in range(5):  # another process may take the port before the server does
        port = _free_port()
        with (folder / "log").open("w") as log:
            command = [programs / "postgres", "-D", "data", f"--port={port}", *settings]
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **owner)
        if _becomes_ready(process, folder / "data" / "postmaster.pid"):
            return process, f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
        process.kill()
        process.wait()
    raise RuntimeError(f"PostgreSQL did not start:\n{(folder / 'log').read_text()}")


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _becomes_ready(process, pid_file):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if pid_file.read_text().split()[-1:] == ["ready"]:
                return True
        time.sleep(0.02)
    return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with postgres_server() as server:
            print(server, flush=True)
            while True:
                time.sleep(3600)
    except KeyboardInterrupt:
        pass
    except NoPostgres as error:
        sys.exit(str(error))
