"""This module reads CREMA-D, in which actors speak short sentences in six ways and a crowd rates each clip."""

import csv
from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.model.labels import LABELS, NEUTRAL
from mien_training.datasets.rows import Part, Row, listing

CREDIT = "CREMA-D (Cao et al., 2014): acted speech, rated by crowd workers, Open Database License."
CLIPS, VOTES, PEOPLE = "VideoFlash", "processedResults/tabulatedVotes.csv", "VideoDemographics.csv"
# A clip's name spells its emotion with three letters, and the table of votes with the first of them.
ACTED = {"ANG": "anger", "DIS": "disgust", "FEA": "fear", "HAP": "happiness", "NEU": NEUTRAL, "SAD": "sadness"}
UNASKED = tuple(label for label in LABELS if label not in ACTED.values())
CALM_SENTENCE = "IEO_NEU_XX"
FACE_ONLY = "2"  # The rows whose number starts with this digit were rated without sound.
ACTED_SHARE = 0.5  # This much of a target is what the actor meant, and the rest is what the raters saw.
AGREEMENT, AGREED = 0.8, "four in five agree"


def matches(root: Path) -> bool:
    return (root / CLIPS).is_dir()


def rows(root: Path) -> list[Row]:
    """Return a row for each clip, with its actor's calm sentence as the neutral reference."""
    try:
        votes, people = dict(_votes(root / VOTES)), dict(_people(root / PEOPLE))
    except OSError as error:
        raise MienError(f"cannot read {error.filename} ({error.strerror}); copy it from CREMA-D") from error
    except (KeyError, ValueError, TypeError, csv.Error) as error:
        raise MienError(f"a table of {root} is damaged ({error!r}); copy {VOTES} and {PEOPLE} again") from error
    clips = {path.stem: path for path in listing(root / CLIPS)}
    found = []
    for name, path in clips.items():
        actor, _, emotion, *_ = *name.split("_"), "", ""
        if not actor.isdecimal() or emotion not in ACTED:
            raise MienError(f"{path} is not named like 1001_DFA_ANG_XX; remove it from {CLIPS}")
        label = ACTED[emotion]
        seen = votes.get(name, {label: 1.0})
        shares = {one: (1 - ACTED_SHARE) * seen.get(one, 0) for one in ACTED.values()}
        shares[label] += ACTED_SHARE
        agreed = name in votes and seen[label] >= AGREEMENT
        found.append(
            Row(
                path,
                label,
                actor,
                clips.get(f"{actor}_{CALM_SENTENCE}"),
                votes=shares,
                part=_part(int(actor)),
                talking=True,
                # Calm talk shows no expression at all, but a rater could not say that fear looked like surprise.
                unasked=() if label == NEUTRAL else UNASKED,
                groups=people.get(actor, {}) | {"raters": AGREED if agreed else "fewer agree"},
                place=str(root / CLIPS),
            )
        )
    if not found:
        raise MienError(f"{root / CLIPS} is empty; put CREMA-D's clips in it")
    return found


def _part(actor: int) -> Part:
    """Return an actor's part. Two in five only test, and of the others, one run of three in five runs calibrates."""
    if actor % 5 in (0, 4):
        return "test"
    return "validation" if actor // 5 % 5 == 2 else "train"


def _records(table: Path) -> list[dict[str, str]]:
    with table.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _votes(table: Path) -> Iterator[tuple[str, dict[str, float]]]:
    for record in _records(table):
        if record[""].startswith(FACE_ONLY):
            counts = {label: int(record[code[0]]) for code, label in ACTED.items()}
            if total := sum(counts.values()):
                yield record["fileName"], {label: count / total for label, count in counts.items()}


def _people(table: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for record in _records(table):
        years = int(record["Age"])
        age = "under 30" if years < 30 else "30 to 49" if years < 50 else "50 and over"
        yield record["ActorID"], {"sex": record["Sex"].lower(), "age": age, "race": record["Race"]}
