"""The daemon's life: check, listen, load, and then pass frames through until the sources end."""

import logging
import select
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import mien
from mien.capture.sources import Source
from mien.errors import MienError
from mien.events.listener import listening
from mien.events.protocol import Camera, Hello, Model, Version
from mien.events.server import Server
from mien.pipeline.options import Options
from mien.pipeline.pipeline import Pipeline
from mien.pipeline.stream import Stream
from mien.service.feed import Feed
from mien.service.health import Monitor

MAX_SOURCES = 16
TICK_S = 0.2

log = logging.getLogger("mien")


def run(sources: Sequence[Source], socket_path: Path, options: Options) -> None:
    """Return when every source has ended or on KeyboardInterrupt, with a `bye` to all subscribers."""
    if len(sources) > MAX_SOURCES:
        raise MienError(f"{len(sources)} sources were named; give one daemon at most {MAX_SOURCES}")
    with ExitStack() as stack:
        pipeline = stack.enter_context(closing(Pipeline(options)))
        for source in sources:
            source.check()
        listener = stack.enter_context(listening(socket_path))
        named = {f"cam{index}": source for index, source in enumerate(sources)}
        feeds = [Feed(name, source, Stream(pipeline, name)) for name, source in named.items()]
        server = Server(listener, _hello(pipeline), Monitor(feeds).pulse, [Camera(name, "starting") for name in named])
        reason = "failed"
        try:
            for feed in feeds:
                stack.enter_context(closing(feed)).start()
            pipeline.load()
            log.info("serving on %s, with %s and %s flow", socket_path, pipeline.runtime.name, pipeline.flow.name)
            _pump(feeds, server)
            reason = "ended"
        except KeyboardInterrupt:
            reason = "stopped"
        finally:
            server.close(reason)


def _hello(pipeline: Pipeline) -> Hello:
    model = Model(pipeline.bundle.manifest.name, pipeline.bundle.hash)
    run_id = uuid.uuid4().hex
    return Hello(Version(), mien.__version__, run_id, pipeline.labels, model, pipeline.runtime.name, pipeline.flow.name)


def _pump(feeds: Sequence[Feed], server: Server) -> None:
    for feed in feeds:
        feed.resume()
    while any(feed.state != "ended" for feed in feeds):
        readable, _, _ = select.select([feed.capture for feed in feeds if feed.capture], [], [], TICK_S)
        for feed in feeds:
            if messages := feed.step(feed.capture in readable):
                server.publish(messages)
