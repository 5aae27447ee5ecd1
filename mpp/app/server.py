"""A web server for one user: on the loopback address, and behind a token in every address."""

import errno
import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterable
from typing import Any, Self

from cheroot import wsgi

from mpp.core.errors import InputError

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost", "[::1]")  # A tunnel may end on any of these, and on any port.
MAX_REQUEST_BYTES = 1_000_000
HEADERS = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
]

Application = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

log = logging.getLogger("mpp")


class Server:
    """Serves a WSGI application at `address`, inside a `with` block. Port 0 is any free one."""

    def __init__(self, application: Application, port: int = 0) -> None:
        self._application, self._token = application, secrets.token_urlsafe(24)
        self._tickets: dict[str, str] = {}
        self._server = wsgi.Server((LOOPBACK, port), self._guarded, 12, request_queue_size=64)
        self._server.max_request_body_size = MAX_REQUEST_BYTES

    def __enter__(self) -> Self:
        try:
            self._server.prepare()
        except OSError as error:
            taken = os.strerror(errno.EADDRINUSE) in str(error)
            cause = "is in use" if taken else f"cannot be opened ({error})"
            raise InputError(f"Port {self.port} {cause}. Choose another with --port.") from error
        threading.Thread(target=self._server.serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    @property
    def port(self) -> int:
        return int(self._server.bind_addr[1])

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self._token}/"

    def announce(self, fragment: str = "", browser: bool = True) -> None:
        """Print the address, even under --quiet, and open it if there is a screen."""
        log.warning(f"Open {self.address}{fragment}")
        if "SSH_CONNECTION" in os.environ:
            tunnel = f"ssh -L {self.port}:{LOOPBACK}:{self.port} {socket.gethostname()}"
            log.info(f"On your own computer, first run: {tunnel}")
        screen = os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
        if browser and (screen or sys.platform != "linux"):  # Or a text browser takes the terminal.
            # Other users can read a command line, so the browser gets a key that works once.
            self._tickets[ticket := secrets.token_urlsafe(24)] = f"/{self._token}/{fragment}"
            address = f"http://{LOOPBACK}:{self.port}/{ticket}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def _guarded(self, request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        key, slash, rest = request["PATH_INFO"].removeprefix("/").partition("/")
        if _is_local(request):
            known = secrets.compare_digest(key.encode(), self._token.encode())
            if known and slash:
                return self._application(
                    request | {"SCRIPT_NAME": f"/{key}", "PATH_INFO": f"/{rest}"},
                    lambda status, headers, *error: respond(status, headers + HEADERS, *error),
                )
            if page := f"/{key}/" if known else self._tickets.pop(key, None):
                respond("303 See Other", [("Location", page), *HEADERS])
                return []
        respond("403 Forbidden", [("Content-Type", "text/plain"), *HEADERS])
        return [b"Open the whole address that mpp printed when it started.\n"]


def show_once(page: str) -> None:
    """Serve a page that holds all that it needs, until a browser has taken it."""
    taken = threading.Event()

    def application(_: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        body = page.encode(errors="replace")
        kind = "Content-Type", "text/html; charset=utf-8"
        respond("200 OK", [kind, ("Content-Length", str(len(body)))])
        yield body
        taken.set()

    with Server(application) as server:
        server.announce()
        wait_for(taken)


def wait_for(event: threading.Event) -> None:
    while not event.wait(0.2):  # On Windows, Ctrl-C does not end a wait that has no limit.
        pass


def _is_local(request: dict[str, Any]) -> bool:
    """Whether no other site has sent it, be that by a name of its own for this machine."""
    host = request.get("HTTP_HOST", "")
    own_page = request.get("HTTP_SEC_FETCH_SITE", "none") in ("none", "same-origin")
    return (
        (host in HOSTS or host.rpartition(":")[0] in HOSTS)
        and request.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
        and (own_page or request.get("HTTP_SEC_FETCH_DEST") == "document")  # A followed link.
    )
