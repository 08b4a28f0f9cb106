"""A real PostgreSQL for tests and benchmarks.

    with postgres_server() as server, fresh_database(server) as dsn, pgbouncer(dsn) as pooled: ...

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
from contextlib import contextmanager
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
POOLER = """
[databases]
* = host={host} port={port} auth_user={user}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen_port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = {pool_size}
max_client_conn = 500
"""


class NoPostgres(Exception):
    """There is neither a server to use nor the programs to start one."""


@contextmanager
def postgres_server():
    """The DSN of a superuser: DENIAL_GUARD_TEST_DSN, or else that of a throwaway cluster on a free loopback port."""
    if dsn := os.environ.get("DENIAL_GUARD_TEST_DSN"):
        yield dsn
        return
    programs, password = find_programs(), secrets.token_hex(12)
    settings = [f"--{name}={value}" for name, value in SETTINGS.items()]
    with _folder() as folder:
        _create_cluster(programs, folder, password)
        command = [programs / "postgres", "-D", "data", *settings]
        with _serving(lambda port: [*command, f"--port={port}"], folder, "ready to accept", signal.SIGQUIT) as port:
            yield f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def pgbouncer(dsn, pool_size=2):
    """A superuser's `dsn`, through a PgBouncer in transaction mode that keeps `pool_size` connections for each role."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        raise NoPostgres("PgBouncer is needed. Install it (apt install pgbouncer, brew install pgbouncer).")
    server = {"port": 5432, "password": "", **conninfo_to_dict(dsn)}

    def command(port):
        (folder / "pgbouncer.ini").write_text(POOLER.format(**server, listen_port=port, pool_size=pool_size))
        return [program, "pgbouncer.ini"]

    with _folder() as folder:
        (folder / "users").write_text('"{user}" "{password}"\n'.format(**server))
        with _serving(command, folder, "process up", signal.SIGKILL) as port:
            yield url_of(dsn, host="127.0.0.1", port=port)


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
    """The folder that holds initdb and postgres. DENIAL_GUARD_TEST_BINDIR chooses one."""
    if chosen := os.environ.get("DENIAL_GUARD_TEST_BINDIR"):
        return Path(chosen).resolve()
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
    """The arguments that make a subprocess run as someone else, because the servers refuse to run as root."""
    if os.geteuid() != 0:
        return {}
    import pwd

    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


@contextmanager
def _folder():
    owner = _owner()
    # Root's own temporary folder may be closed to the user that the server runs as.
    with tempfile.TemporaryDirectory(prefix="denial-guard-pg-", dir="/tmp" if owner else None) as name:
        if owner:
            os.chown(name, owner["user"], owner["group"])
        yield Path(name)


def _create_cluster(programs, folder, password):
    (folder / "password").write_text(password)
    options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
    result = subprocess.run(
        [programs / "initdb", "--no-sync", *options, "data"], cwd=folder, capture_output=True, text=True, **_owner()
    )
    if result.returncode:
        raise RuntimeError(f"initdb failed:\n{result.stderr}")


@contextmanager
def _serving(command_for, folder, ready, stop):
    """The port of a server, from when its log says `ready` until it is sent the signal `stop`."""
    for _ in range(5):  # another process may take the port before the server does
        port = _free_port()
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(command_for(port), cwd=folder, stdout=log, stderr=log, **_owner())
        try:
            if _logs(process, folder / "log", ready):
                yield port
                return
        finally:
            process.send_signal(stop)
            process.wait()
    raise RuntimeError(f"The server did not start:\n{(folder / 'log').read_text()}")


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _logs(process, log, words):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        if words in log.read_text():
            return True
        time.sleep(0.01)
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
