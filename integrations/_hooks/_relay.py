"""What a client runs for each event: `python -I -S _relay.py STATE CLIENT SECONDS`.

It hands its input to the project's resident process, and prints the answer. It runs twice for every tool call, so it
imports next to nothing: `socket`, `json` or this package would each take longer than all of its work.

A request is the client's name, a newline, and the event. The resident sends RECEIVED at once, and then its answer.
One that is making way for a newer one hangs up instead, and the request is sent again.
"""

import _socket
import os
import sys
import time

SOCKET, LOG, MISSED = "socket", "log", "missed"
RECEIVED = b"."

_SECONDS_TO_RECEIVE = 5


def main(state: str, client: str, seconds: str) -> None:
    request, answer = client.encode() + b"\n" + sys.stdin.buffer.read(), b"{}"
    if not os.environ.get("DENIAL_GUARD_REVIEWING"):  # a client that serves as the reviewer must not set off a review
        try:
            os.chdir(state)  # a socket's path must be short
            answer = _ask(request, float(seconds))
        except OSError as error:
            sys.stderr.write(f"denial-guard missed this event: {error}\n")
            with open(os.path.join(state, MISSED), "ab") as marks:
                marks.write(b".")
    sys.stdout.buffer.write(answer)


def _ask(request: bytes, seconds: float) -> bytes:
    for _ in range(2):
        connection = connect() or _start_resident()
        if _deliver(connection, request):
            connection.settimeout(seconds)
            answer = b""
            while part := connection.recv(1 << 16):
                answer += part
            if answer.endswith(b"}"):
                return answer
            break
    raise OSError("the resident process gave no answer")


def _deliver(connection: "_socket.socket", request: bytes) -> bool:
    try:
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        return connection.recv(1) == RECEIVED
    except ConnectionError:
        return False


def connect() -> "_socket.socket | None":
    """A connection to the resident process, from within the state folder; None if there is none."""
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(_SECONDS_TO_RECEIVE)
    try:
        connection.connect(SOCKET)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def _start_resident() -> "_socket.socket":
    import subprocess

    command = [sys.executable, "-E", "-P", "-m", "denial_guard.integrations._hooks._resident"]
    with open(LOG, "ab") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    deadline = time.monotonic() + 2 * _SECONDS_TO_RECEIVE
    while not process.poll() and time.monotonic() < deadline:  # it exits with 0 if another hook's came first
        if connection := connect():
            return connection
        time.sleep(0.01)
    raise OSError(f"the resident process did not start; see {os.path.abspath(LOG)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
