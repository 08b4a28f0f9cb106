"""The process that keeps a project's probes warm between hooks. It runs in the project's state folder."""

from __future__ import annotations

import fcntl
import json
import logging
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import denial_guard
from denial_guard.integrations._hooks._clients import Data
from denial_guard.integrations._hooks._events import Events
from denial_guard.integrations._hooks._probes import is_in_repository
from denial_guard.integrations._hooks._project import LOCK, Project
from denial_guard.integrations._hooks._relay import LOG, RECEIVED, SOCKET, connect

IDLE_SECONDS = 30 * 60
#: A call may run, or wait for permission, for far longer.
_IDLE_SECONDS_WITH_A_CALL = 12 * 3600
_RETRY_SECONDS = 300
_MAX_LOG = 1 << 20


class Resident:
    def __init__(self, project: Project, listener: socket.socket) -> None:
        self._project, self._listener = project, listener
        self._events = Events(project)
        self._version, self._born = self._current_version(), time.monotonic()
        self._workers: list[threading.Thread] = []

    def serve(self, idle_seconds: float) -> None:
        """Answer hooks until there is reason to exit. Whoever is still waiting then starts another process."""
        last = time.monotonic()
        self._listener.settimeout(min(idle_seconds, 60))
        try:
            while self._project.options_file.exists():
                try:
                    connection, _ = self._listener.accept()
                except TimeoutError:
                    limit = _IDLE_SECONDS_WITH_A_CALL if self._events.has_open_calls else idle_seconds
                    if time.monotonic() - last >= limit:
                        return
                    continue
                self._workers = [worker for worker in self._workers if worker.is_alive()]
                if not self._events.is_mid_turn and self._is_outdated():
                    self._stop_listening()
                    connection.close()
                    return
                last = time.monotonic()
                self._workers.append(threading.Thread(target=self._reply, args=(connection,), daemon=True))
                self._workers[-1].start()
        finally:
            self._stop_listening()
            for worker in self._workers:
                worker.join(5)
            self._events.close()

    def _reply(self, connection: socket.socket) -> None:
        def send(answer: Data) -> None:
            with suppress(OSError):  # only the first answer gets through
                connection.sendall(json.dumps(answer).encode())
                connection.shutdown(socket.SHUT_WR)

        with suppress(OSError), connection, connection.makefile("rb") as request:
            client, _, body = request.read().partition(b"\n")
            if client:
                connection.sendall(RECEIVED)
                send(self._events.answer(client.decode(), body, release=lambda: send({})))

    def _stop_listening(self) -> None:
        Path(SOCKET).unlink(missing_ok=True)
        self._listener.close()

    def _is_outdated(self) -> bool:
        is_due = self._events.has_problems and time.monotonic() - self._born > _RETRY_SECONDS
        return is_due or self._current_version() != self._version

    def _current_version(self) -> object:
        """What a new process would start from: the package's files, the options, and whether there is a repository."""
        folders = os.walk(os.path.dirname(denial_guard.__file__))
        sources = [f"{folder}/{name}" for folder, _, names in folders for name in names if name.endswith(".py")]
        try:
            stamps = [os.stat(path).st_mtime_ns for path in (str(self._project.options_file), *sources)]
        except OSError:
            return None
        return stamps, is_in_repository(self._events.folder)


def main(idle_seconds: float = IDLE_SECONDS) -> None:
    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open(LOCK, "a") as lock, socket.socket(socket.AF_UNIX) as listener, suppress(KeyboardInterrupt):
        if not _take(lock.fileno()):
            return
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        if os.path.exists(LOG) and os.path.getsize(LOG) > _MAX_LOG:
            os.truncate(LOG, 0)
        resident = Resident(Project(Path.cwd()), listener)
        Path(SOCKET).unlink(missing_ok=True)
        listener.bind(SOCKET)
        listener.listen()
        resident.serve(idle_seconds)


def _take(lock: int) -> bool:
    """Become the project's one process, once any that is exiting has gone. False if another is serving."""
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if other := connect():
            other.close()
            return False
        time.sleep(0.02)


if __name__ == "__main__":
    main()
