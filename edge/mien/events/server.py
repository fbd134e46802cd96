"""Publishes messages to every subscriber, from a thread of its own so that inference never waits."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable, Sequence

from mien.events.protocol import Change, Frame, Heartbeat, Hello, Message, encode
from mien.events.state import State
from mien.events.subscriber import Subscriber, now_us

HEARTBEAT_S = 1.0
FAREWELL_S = 0.5  # how long closing waits for slow readers
MAX_SUBSCRIBERS = 128


class Server:
    """Serves from construction until `close`. `hello` and `pulse` are called in the server's thread."""

    def __init__(
        self,
        listener: socket.socket,
        hello: Callable[[], Hello],
        pulse: Callable[[], Heartbeat],
        initial: Iterable[Change] = (),
    ) -> None:
        self._hello, self._pulse = hello, pulse
        self._state = State()
        for change in initial:
            self._state.apply(change)
        self._subscribers: set[Subscriber] = set()
        self._loop = asyncio.new_event_loop()
        self._stopping: asyncio.Future[str] = self._loop.create_future()
        # The loop gets a copy of the socket, so the path stays claimed until its owner lets go.
        serving = self._serve(listener.dup())
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[serving], daemon=True)
        self._thread.start()

    def publish(self, messages: Sequence[Change | Frame]) -> None:
        """Hand messages over, from any thread. The server fills in their `seq` and `t_us`."""
        self._loop.call_soon_threadsafe(self._distribute, messages)

    def close(self, reason: str) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set_result, reason)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        server = await self._loop.create_unix_server(
            lambda: Subscriber(self._state, self._greet, self._subscribers.discard), sock=listener
        )
        while not (await asyncio.wait([self._stopping], timeout=HEARTBEAT_S))[0]:
            heartbeat = self._pulse()
            heartbeat.seq = self._state.seq
            self._broadcast(heartbeat, list(self._subscribers))
        server.close()
        deadline_s = self._loop.time() + FAREWELL_S
        while True:
            for subscriber in list(self._subscribers):
                subscriber.dismiss(self._stopping.result())
                if self._loop.time() > deadline_s:
                    subscriber.transport.abort()
            await asyncio.sleep(0.01)
            if not self._subscribers:
                break

    def _greet(self, subscriber: Subscriber) -> None:
        subscriber.tell(self._hello())
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            subscriber.refuse(f"the daemon already has {MAX_SUBSCRIBERS} subscribers; close one")
        else:
            subscriber.tell(self._state.snapshot())
            self._subscribers.add(subscriber)

    def _distribute(self, messages: Sequence[Change | Frame]) -> None:
        for message in messages:
            self._state.apply(message)
            self._broadcast(
                message, [s for s in self._subscribers if not isinstance(message, Frame) or s.wants(message)]
            )

    def _broadcast(self, message: Message, audience: list[Subscriber]) -> None:
        if audience:
            message.t_us = now_us()
            line = encode(message)
            for subscriber in audience:
                subscriber.send(line)
