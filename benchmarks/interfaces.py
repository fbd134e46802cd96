"""Time and memory through each interface, on small and large inputs made from one clip.

usage: interfaces.py [CLIP [DATASET...]]

`train` adapts the default bundle to each dataset, from an empty cache, and `export` follows it.
"""

import itertools
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import mien
from frame_time import filled
from mien.arrays import Array
from mien.children import module_command
from mien.clip import CLIP
from mien.service.launch import launched

DAEMON_S, SUBSCRIBERS = 20, 16


def through_recognizer(frames: list[Array]) -> Iterator[tuple[str, str]]:
    random = np.random.default_rng(0)
    wall = cv2.resize(random.integers(0, 200, (12, 16, 3), np.uint8), (640, 480))
    shifts = itertools.count(0, 4)
    scenes: dict[str, Callable[[Array], Array]] = {
        "one face, 640x480": lambda frame: frame,
        "one face, 1920x1080": lambda frame: cv2.copyMakeBorder(frame, 300, 300, 640, 640, cv2.BORDER_CONSTANT),
        "eight faces, 1280x720": lambda frame: np.tile(cv2.resize(frame[:, 106:533], (320, 360)), (2, 4, 1)),
        "no face, a still scene with noise": lambda frame: wall + random.integers(0, 16, wall.shape, np.uint8),
        "no face, a moving scene": lambda frame: np.roll(wall, next(shifts), axis=1),
    }
    for name, arrange in scenes.items():
        recognizer, spent_s = mien.Recognizer(threads=1), 0.0
        for index, image in enumerate(map(arrange, frames * 2)):
            start_s = time.process_time()
            recognizer.process(image, index / 30)
            spent_s += time.process_time() - start_s
        yield f"`process`, {name}", f"{1e3 * spent_s / (2 * len(frames)):.2f} ms a frame"
    for size in ((640, 480), (4000, 3000)):
        still, start_s = cv2.resize(frames[0], size), time.process_time()
        for _ in range(20):
            recognizer.classify(still)
        yield f"`classify`, {size[0]}x{size[1]}", f"{50 * (time.process_time() - start_s):.1f} ms"


def through_analyze(videos: dict[int, Path]) -> Iterator[tuple[str, str]]:
    """Yield the time and memory of `analyze` on each video. `videos` are keyed by their count of frames."""
    for frames, video in videos.items():
        start_s = time.monotonic()
        process = subprocess.Popen(module_command("mien", "analyze", str(video)), stdout=subprocess.DEVNULL)
        peak_kb = 0
        while process.poll() is None:  # The kernel's own peak would count our memory, from before the exec.
            peak_kb = max(peak_kb, _kilobytes(process.pid, "status", "VmHWM:"))
            time.sleep(0.02)
        yield f"`analyze`, {frames} frames", f"{time.monotonic() - start_s:.2f} s, {peak_kb / 1024:.0f} MB"
    longest = max(videos)
    code = (
        "import cv2, mien, sys\n"
        "recognizer, t_s = mien.Recognizer(threads=1), 0\n"
        "video = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])\n"
        "while (read := video.read())[0]: recognizer.process(read[1], t_s := t_s + 1 / 30)"
    )
    yield (
        f"a script of `Recognizer` and decoding, {longest} frames",
        _timed([sys.executable, "-c", code, str(videos[longest])]),
    )


def through_commands(video: Path, frame: Array, datasets: Sequence[Path]) -> Iterator[tuple[str, str]]:
    folder = video.parent
    cv2.imwrite(str(folder / "still.png"), frame)
    yield (
        "`analyze`, one still, from start to exit",
        _timed(module_command("mien", "analyze", str(folder / "still.png"))),
    )
    annotate = module_command("mien", "analyze", str(video), f"--annotate={folder / 'annotated.mp4'}")
    yield "`analyze --annotate`, the short video", _timed(annotate)
    fresh = ["env", f"MIEN_CACHE={folder / 'cache'}"]
    yield "`prepare`, with the download", _timed([*fresh, *module_command("mien", "prepare")])
    yield "`prepare`, with nothing to do", _timed([*fresh, *module_command("mien", "prepare")])
    for dataset in datasets:
        (folder / "cache" / "features.sqlite").unlink(missing_ok=True)
        trained, bundle = (str(folder / f"{dataset.stem}.{stage}") for stage in ("trained", "bundle"))
        train = module_command("mien", "train", str(dataset), "--from=default", f"--out={trained}")
        yield f"`train --from default`, {dataset.name}", _timed([*fresh, *train])
        yield "`export` of that", _timed([*fresh, *module_command("mien", "export", trained, f"--out={bundle}")])


def _timed(command: list[str]) -> str:
    start_s = time.monotonic()
    if (run := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(run.stderr)
    return f"{time.monotonic() - start_s:.2f} s"


def through_socket(video: Path) -> Iterator[tuple[str, str]]:
    for cameras in (1, 4):
        path, start_s, ages_ms, first_s = video.with_name("events.sock"), time.monotonic(), [], 0.0
        with (
            launched(path, "--loop", *[str(video)] * cameras, frames=True) as (pid, events),
            selectors.DefaultSelector() as others,
        ):
            for event in events:
                if event.type == "hello":
                    for _ in range(SUBSCRIBERS - 1):
                        (link := socket.socket(socket.AF_UNIX)).connect(str(path))
                        link.sendall(b'{"type":"watch","frames":true}\n')
                        others.register(link, selectors.EVENT_READ, link)
                elif event.type == "frame":
                    for key, _ in others.select(0):
                        key.data.recv(65536)
                    first_s = first_s or time.monotonic() - start_s
                    ages_ms.append(1e3 * time.monotonic() - event.capture_us / 1e3)
                elif event.type == "heartbeat" and event.telemetry.uptime_s >= DAEMON_S:
                    break
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            shared_kb = sum(_kilobytes(one, "smaps_rollup", "Pss:") for one in [pid, *map(int, children)])
        median, worst = np.percentile(ages_ms, [50, 99])
        dropped = sum(camera.dropped for camera in event.cameras)
        yield (
            f"`run`, {cameras} at 30 fps",
            f"first frame at {first_s:.1f} s; capture to subscriber {median:.1f} ms, p99 {worst:.1f} ms; "
            f"{dropped} of {dropped + len(ages_ms)} dropped; {shared_kb / 1024:.0f} MB PSS",
        )


def _kilobytes(pid: int, page: str, field: str) -> int:
    lines = Path(f"/proc/{pid}/{page}").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(field)), 0)


def main(clip: Path = CLIP, *datasets: Path) -> None:
    frames = filled(clip)
    with tempfile.TemporaryDirectory() as folder:
        videos = {count: Path(folder) / f"{count}.mp4" for count in (len(frames), 10 * len(frames))}
        for count, path in videos.items():
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
            for frame in itertools.islice(itertools.cycle(frames), count):
                writer.write(frame)
            writer.release()
        video = videos[len(frames)]
        print("| interface and input | measured |\n|---|---|")
        for rows in (
            through_analyze(videos),
            through_commands(video, frames[0], datasets),
            through_socket(video),
            through_recognizer(frames),
        ):
            for name, figures in rows:
                print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
