"""Who may use a server: the names that it answers to, and its token."""

import hmac
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from platformdirs import user_config_path

from bo_service.core.errors import InputError
from bo_service.remote.wire import TOKEN_VARIABLE

_TOKEN = re.compile(r"[!-~]{16,512}")


@dataclass(frozen=True)
class Access:
    """Loopback names are always answered. `names` are further ones, for a server with a token."""

    token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()

    def answers_to(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own an address."""
        if is_loopback(host):
            return True
        return self.token is not None and (host in self.names or _is_address(host))

    def accepts(self, token: str) -> bool:
        return self.token is None or hmac.compare_digest(token.encode(), self.token.encode())

    @property
    def cookie(self) -> tuple[str, str]:
        """The name and value that a signed-in browser holds. Neither reveals the token."""
        name, value = (
            hmac.new((self.token or "").encode(), purpose, "sha256").hexdigest()
            for purpose in (b"name", b"value")
        )
        return f"bo-service-{name[:8]}", value


def access_for(host: str, names: Sequence[str] = (), token_file: Path | None = None) -> Access:
    """A server that other machines can reach, directly or by a proxy's name, gets a token."""
    known = frozenset(name.lower() for name in (*names, host, socket.gethostname()))
    if token_file is None and (given := os.environ.get(TOKEN_VARIABLE)):
        return Access(_checked(given, TOKEN_VARIABLE), known)
    if token_file is None and is_loopback(host) and not names:
        return Access()
    return Access(_kept_token(token_file or default_token_file()), known)


def default_token_file() -> Path:
    return user_config_path("bo-service") / "token"


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _kept_token(file: Path) -> str:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A link appears whole and never replaces, so servers that start together agree.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as made, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=made, flush=True)
            file.hardlink_to(made.name)
    if os.name == "posix" and file.stat().st_mode & 0o077:
        raise InputError(f"{file}: other users can read this token. Type: chmod 600 {file}")
    return _checked(file.read_text(errors="replace").strip(), str(file))


def _checked(token: str, source: str) -> str:
    if not _TOKEN.fullmatch(token):
        raise InputError(
            f"{source}: a token is 16 to 512 ASCII characters without spaces. "
            "Make one with: openssl rand -hex 24"
        )
    return token
