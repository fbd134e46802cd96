import re
import warnings

import pytest

from mien.events.protocol import Face, Frame
from mien.view.timeline import Timeline

GREY = "#999999"


@pytest.mark.parametrize(
    "labels",
    [
        ["neutral", "happiness"],
        ["happiness", "neutral", "surprise"],
        ["happiness", "surprise"],
        [*"abcdefghi", "neutral"],
        [*(f"a long label, number {number}" for number in range(63)), "neutral"],
    ],
    ids=["neutral first", "neutral second", "no neutral", "ten", "sixty-four"],
)
def test_each_label_has_its_own_colour_and_only_neutral_is_grey(tmp_path, labels):
    timeline = Timeline(tmp_path / "plot.svg", labels)
    for at, label in enumerate(labels):
        face = Face(1, (0, 0, 1, 1), (0, 0, 0), label, {name: float(name == label) for name in labels}, None)
        timeline.add(Frame(at * 100_000, "a.mp4", [face]))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # Matplotlib warns when the legend leaves the plot no room.
        timeline.save(overwrite=False)
    legend = (tmp_path / "plot.svg").read_text().partition('id="legend_1"')[2]
    colours = dict(zip(re.findall("<!-- (.*) -->", legend), re.findall(r"stroke: (#\w+)", legend), strict=True))
    assert list(colours) == labels and len(set(colours.values())) == len(labels)
    assert all((colour == GREY) == (label == "neutral") for label, colour in colours.items())
