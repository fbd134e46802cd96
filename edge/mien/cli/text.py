"""Messages as lines for people."""

from collections.abc import Iterable, Iterator

from mien.events.client import Event


def narrate(events: Iterable[Event]) -> Iterator[str]:
    """A line for each piece of news, timed from the first message."""
    start_us, health = None, "ok"
    for event in events:
        start_us = start_us or event.t_us
        if event.type == "heartbeat":
            lines = [f"health {_with(event.health, event.reason)}"] if event.health != health else []
            health = event.health
        else:
            lines = _describe(event)
        for line in lines:
            yield f"{(event.t_us - start_us) / 1e6:7.2f}s  {line}"


def describe_daemon(hello: Event) -> str:
    return f"mien {hello.version}, model {hello.model.name}, {hello.runtime}, {hello.flow} flow"


def _describe(event: Event) -> list[str]:
    match event.type:
        case "hello":
            return [describe_daemon(event)]
        case "snapshot":
            faces = [f"{face.camera}  face {face.face}  {face.label or 'no label'}" for face in event.faces]
            return [*map(_camera, event.cameras), *faces]
        case "camera":
            return [_camera(event)]
        case "face_found":
            return [f"{event.camera}  face {event.face}  found"]
        case "face_lost":
            return [f"{event.camera}  face {event.face}  lost ({event.reason})"]
        case "expression":
            label = f"{event.label} ({event.confidence:.0%})" if event.label else f"no label ({event.reason})"
            return [f"{event.camera}  face {event.face}  {label}"]
        case "frame":
            faces = [f"face {face.face} {face.label or face.reason}" for face in event.faces]
            return [f"{event.camera}  frame  {', '.join(faces) or 'no faces'}"]
        case "bye":
            return [f"bye ({event.reason})"]
    return []


def _camera(camera: Event) -> str:
    detail = f"{camera.width}x{camera.height}" if camera.state == "up" else camera.detail
    return f"{camera.camera}  {_with(camera.state, detail)}"


def _with(state: str, detail: str | None) -> str:
    return f"{state} ({detail})" if detail else state
