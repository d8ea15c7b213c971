"""Requests to a server. Each is safe to repeat, and is repeated while the server is away."""

import json
import os
import random
import re
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter

from bo_service.core.errors import DeletedError, InputError, StoreAwayError, StudyError
from bo_service.core.spelling import spell, unspell
from bo_service.remote.wire import PREFIX, REPEAT_HEADER, TOKEN_VARIABLE

# An address that has never answered is more likely mistyped than restarting.
FIRST_PATIENCE_SECONDS = 2.0
PATIENCE_SECONDS = 20.0
_TIMEOUT = httpx.Timeout(150, connect=5)
_AWAY = (429, 502, 503, 504)
_BAD_INPUT = (400, 401, 403, 413, 422)
_GONE = 410
_JITTER = random.SystemRandom()
Value = TypeVar("Value")


class RefusedError(StudyError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """Safe to share between threads."""

    def __init__(self, address: str) -> None:
        self.address = _checked(address)
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError(f"{TOKEN_VARIABLE}: a token is ASCII with no spaces. Copy it again.")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT)
        self._reached = False

    def call(self, method: str, path: str, reply: TypeAdapter[Value], body: Any = None) -> Value:
        content = b"" if body is None else spell(body).encode()
        return self.exchange(method, path, lambda: content, lambda got: self.parsed(got, reply))

    def exchange(
        self,
        method: str,
        path: str,
        content: Callable[[], bytes | Iterable[bytes]],
        read: Callable[[httpx.Response], Value],
    ) -> Value:
        """`content` and `read` start afresh at each try."""
        url, since, pause = self.address + PREFIX + path, None, 0.05
        while True:
            headers: dict[str, str] = {} if since is None else {REPEAT_HEADER: "true"}
            try:
                with self._client.stream(method, url, content=content(), headers=headers) as reply:
                    if reply.is_success:
                        value = read(reply)
                        self._reached = True
                        return value
                    trouble = self._trouble(reply)
            except httpx.RequestError as error:
                trouble = str(error).rstrip(".") or type(error).__name__
            since = since or time.monotonic()
            waited = time.monotonic() - since
            if not self._reached and waited > FIRST_PATIENCE_SECONDS:
                raise StudyError(
                    f"{self.address} cannot be reached: {trouble}. "
                    "Check the address, and that `bo-service serve` runs there."
                )
            if waited > PATIENCE_SECONDS:
                raise StoreAwayError(f"{self.address} cannot be reached just now: {trouble}.")
            time.sleep(pause * _JITTER.uniform(0.5, 1))
            pause = min(2 * pause, 1.0)

    def parsed(self, response: httpx.Response, reply: TypeAdapter[Value]) -> Value:
        try:
            return reply.validate_python(json.loads(response.read(), object_hook=unspell))
        except (ValueError, RecursionError):
            raise self._stranger("its reply cannot be read") from None

    def _trouble(self, reply: httpx.Response) -> str:
        """What may pass. Anything else is raised."""
        status = reply.status_code
        try:
            detail = str(json.loads(reply.read())["detail"])[:2000]
        except (ValueError, KeyError, TypeError, RecursionError):
            detail = None
        if status in _AWAY:
            self._reached = self._reached or detail is not None
            return (detail or f"status {status}").rstrip(".")
        if detail in (None, "Not Found", "Method Not Allowed"):
            if status >= 500:
                raise StudyError(f"{self.address} failed with status {status}. See its log.")
            raise self._stranger(f"it answers with status {status}")
        if status == _GONE:
            raise DeletedError(f"{self.address}: {detail}")
        if status in _BAD_INPUT:
            raise InputError(f"{self.address}: {detail}")
        raise RefusedError(f"{self.address}: {detail}", status)

    def _stranger(self, why: str) -> StudyError:
        return StudyError(
            f"{self.address} is no bo-service server of this release: {why}. "
            "Check the address, and give both machines the same release."
        )


def _checked(address: str) -> str:
    """No message repeats the address, since a secret may have been put in it."""
    if any(mark in address for mark in "@?#"):
        raise InputError(
            f"store: a server's address holds no user, password or query. "
            f"Put its token in {TOKEN_VARIABLE}."
        )
    try:
        url = httpx.URL(address)
        # The resolver refuses an empty or overlong label with an error of its own.
        valid = bool(url.raw_host.decode().encode("idna")) and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        valid = False
    if not valid:
        raise InputError("store: this is no server's address. Write it like http://127.0.0.1:8000.")
    return str(url).rstrip("/").removesuffix(PREFIX)
