"""A worker's connections, on aiohttp, with limits on how many, how large and how slow."""

import asyncio
import logging
import socket
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from bgru_caru import limits
from bgru_caru.server.refusals import Budget, Refusal, invalid, overloaded

# JSON may take six bytes to spell one.
BODY_BYTES = 6 * limits.REQUEST_BYTES + 1_000_000
MOST_CONNECTIONS = 4_000
PATIENCE_SECONDS = 10
_LEAST_BYTES_A_SECOND = 20_000
_ARRIVING_BYTES = 4 * BODY_BYTES
# Longer than load balancers keep an idle connection, so that they are the ones to close it.
_IDLE_SECONDS = 620
_UNREAD_REPLY_SECONDS = 30
_LAST_CALL_SECONDS = 0.2

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "bgru-caru",
}
_ADVICE = {
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
}


def reply(body: bytes, content_type: str, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(
        body=body, status=status, headers={"Content-Type": content_type, **_HEADERS}
    )


def json_reply(value: object, status: int = HTTPStatus.OK) -> web.Response:
    return reply(msgspec.json.encode(value), "application/json", status)


def refusal_reply(refusal: Refusal) -> web.Response:
    response = json_reply({"error": _printable(refusal)}, refusal.status)
    response.headers.update(_ADVICE.get(refusal.status, {}))
    return response


def failure(error: BaseException) -> Refusal:
    """Logs where an error came from, but not its message, which could quote a text."""
    places = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger(__name__).error("A request failed with %s:\n%s", type(error).__name__, places)
    return Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "The server failed. Its log says where.")


class Connections:
    def __init__(self, handle: Callable[[web.BaseRequest], Awaitable[web.Response]]) -> None:
        self._handle, self._loop = handle, asyncio.get_running_loop()
        self._server = web.Server(self._respond)
        self._open: set[_Connection] = set()
        self._opening: set[asyncio.Task[None]] = set()
        self._closing = False
        self._drop_slow()

    def adopt(self, client: socket.socket) -> None:
        if len(self._open) + len(self._opening) >= MOST_CONNECTIONS:
            with client, suppress(OSError):
                client.send(_last_words(overloaded()), socket.MSG_DONTWAIT)
            return
        task = self._loop.create_task(self._connect(client))
        self._opening.add(task)
        task.add_done_callback(self._opening.discard)

    async def close(self, seconds: float) -> None:
        """Finishes the requests that have begun to arrive, each as its connection's last.

        aiohttp's own shutdown would stop reading one whose body is still on its way.
        """
        self._closing, deadline = True, time.monotonic() + seconds
        await asyncio.sleep(_LAST_CALL_SECONDS)
        while time.monotonic() < deadline and not all(each.is_idle() for each in self._open):
            await asyncio.sleep(0.02)
        for connection in list(self._open):
            connection.force_close()

    async def _connect(self, client: socket.socket) -> None:
        try:
            if hasattr(socket, "TCP_USER_TIMEOUT"):  # Or a reply that nobody reads stays in memory.
                milliseconds = 1000 * _UNREAD_REPLY_SECONDS
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
            await self._loop.connect_accepted_socket(
                lambda: _Connection(self._server, self._open), client
            )
        except OSError:
            client.close()

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        connection: Any = request.protocol
        connection.answering, connection.head_began = True, None
        response = await self._handle(request)
        if self._closing or not request.content.is_eof():
            response.force_close()
        return response

    def _drop_slow(self) -> None:
        overdue = time.monotonic() - PATIENCE_SECONDS
        for connection in list(self._open):
            if (connection.head_began or connection.silent_since or overdue) < overdue:
                if connection.head_began and connection.transport:
                    connection.transport.write(_last_words(_too_slow()))
                connection.force_close()
        self._loop.call_later(1, self._drop_slow)


class Bodies:
    """Reads requests' bodies. Those that are still arriving share a budget of memory."""

    def __init__(self) -> None:
        self._budget = Budget(_ARRIVING_BYTES)

    async def read(self, request: web.BaseRequest) -> bytes:
        _check_size(request.content_length or 0)
        try:
            if request.content.is_eof():
                body = request.content.read_nowait()
                _check_size(len(body))
                return body
            if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            return await self._wait_for(request)
        except TimeoutError as error:
            raise _too_slow() from error
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError) as error:
            problem = "The request's body is cut short, or isn't encoded as its headers say."
            raise invalid(problem) from error

    async def _wait_for(self, request: web.BaseRequest) -> bytes:
        loop, chunks, size = asyncio.get_running_loop(), [], 0
        began = loop.time()
        try:
            async with asyncio.timeout(PATIENCE_SECONDS) as timeout:
                while chunk := await request.content.readany():
                    _check_size(size + len(chunk))
                    self._budget.take(len(chunk))
                    size += len(chunk)
                    chunks.append(chunk)
                    earned = began + size / _LEAST_BYTES_A_SECOND
                    timeout.reschedule(min(earned, loop.time()) + PATIENCE_SECONDS)
        finally:
            self._budget.give_back(size)
        return b"".join(chunks)


class _Connection(web.RequestHandler):
    """It knows when a request's headers began to arrive, and it logs nothing that a client sent."""

    def __init__(self, server: web.Server, others: set[_Connection]) -> None:
        options: dict[str, Any] = {"access_log": None, "keepalive_timeout": _IDLE_SECONDS}
        super().__init__(server, loop=asyncio.get_running_loop(), **options)
        self.answering, self._others = False, others
        self.head_began: float | None = None
        self.silent_since: float | None = None  # for one that has never sent a byte

    def is_idle(self) -> bool:
        unsent = self.transport is not None and self.transport.get_write_buffer_size()
        return not (self.answering or unsent or self.head_began)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._others.add(self)
        self.silent_since = time.monotonic()

    def connection_lost(self, exc: BaseException | None) -> None:
        self._others.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if data and not self.answering and self.head_began is None:
            self.head_began, self.silent_since = time.monotonic(), None
        super().data_received(data)

    async def finish_response(self, *arguments: Any) -> tuple[web.StreamResponse, bool]:
        try:
            return await super().finish_response(*arguments)
        finally:
            self.answering = False

    def handle_error(self, *_: Any, **__: Any) -> web.StreamResponse:
        """Our handler raises nothing, so this is for what can't be parsed."""
        problem = "The request isn't HTTP/1.1, or its path or its headers are too long."
        response = refusal_reply(invalid(problem))
        response.force_close()
        return response

    def log_exception(self, *_: Any, **__: Any) -> None:
        """aiohttp's messages quote the bytes that it couldn't parse."""


def _check_size(size: int) -> None:
    if size > BODY_BYTES:
        problem = f"A request's body may have {BODY_BYTES:,} bytes. Send less."
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, problem)


def _too_slow() -> Refusal:
    return Refusal(HTTPStatus.REQUEST_TIMEOUT, "The request arrived too slowly. Send it again.")


def _printable(refusal: Refusal) -> str:
    return str(refusal).encode(errors="replace").decode()


def _last_words(refusal: Refusal) -> bytes:
    """A reply for a connection that has no request to reply to."""
    body, status = msgspec.json.encode({"error": str(refusal)}), refusal.status
    return (
        f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    ).encode() + body
