"""CREMA-D and FairFace, in their owners' layouts."""

from collections import Counter

import pytest

from mien import MienError
from mien_training import datasets
from mien_training.datasets import cremad, fairface

PEOPLE = '"ActorID","Age","Sex","Race","Ethnicity"\n1001,51,"Male","Caucasian","Not Hispanic"\n'
# The hundred thousands are votes on the voice, the face, and both.
VOTES = """"","A","D","F","H","N","S","fileName"
"100001",0,0,0,0,0,10,"1001_DFA_ANG_XX"
"200001",6,4,0,0,0,0,"1001_DFA_ANG_XX"
"200002",0,0,0,0,8,2,"1001_IEO_NEU_XX"
"300001",0,0,10,0,0,0,"1001_DFA_ANG_XX"
"""


def lay_out(root, *clips, votes=VOTES, people=PEOPLE):
    files = {cremad.VOTES: votes, cremad.PEOPLE: people} | {f"{cremad.CLIPS}/{name}.flv": "" for name in clips}
    for name, text in files.items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    return datasets.read([root]).rows


def test_a_target_is_half_what_was_acted_and_half_what_raters_saw_without_sound(tmp_path):
    angry, unrated, calm = lay_out(tmp_path, "1001_DFA_ANG_XX", "1001_DFA_SAD_XX", "1001_IEO_NEU_XX")
    shares = [{label: share for label, share in row.shares.items() if share} for row in (angry, unrated, calm)]
    expected = [{"anger": 0.8, "disgust": 0.2}, {"sadness": 1}, {"neutral": 0.9, "sadness": 0.1}]
    assert shares == list(map(pytest.approx, expected))
    assert (angry.label, angry.subject, angry.neutral, angry.talking) == ("anger", "1001", calm.path, True)
    assert (set(angry.unasked), calm.unasked) == ({"contempt", "surprise"}, ())
    assert calm.groups == {"sex": "male", "age": "50 and over", "race": "Caucasian", "raters": cremad.AGREED}
    assert cremad.AGREED not in (angry.groups["raters"], unrated.groups["raters"])


def test_actors_are_split_by_their_number(tmp_path):
    rows = lay_out(tmp_path, *(f"{actor}_DFA_ANG_XX" for actor in range(1001, 1092)))
    actors = {part: {int(row.subject) for row in rows if row.part == part} for part in ("train", "validation", "test")}
    assert actors["test"] == {actor for actor in range(1001, 1092) if actor % 5 in (0, 4)}
    assert actors["validation"] == {first + at for first in (1011, 1036, 1061, 1086) for at in range(3)}
    assert len(actors["train"]) == 43


@pytest.mark.parametrize(
    ("clip", "tables", "cause"),
    [
        ("holiday", {}, "holiday.flv is not named like"),
        ("1001_DFA_ANG_XX", {"votes": None}, "cannot read .*tabulatedVotes.csv"),
        ("1001_DFA_ANG_XX", {"votes": VOTES[:-60]}, "damaged"),
        ("1001_DFA_ANG_XX", {"people": PEOPLE.replace("Age", "Years")}, "damaged"),
    ],
    ids=["stray file", "no votes", "cut votes", "other columns"],
)
def test_a_bad_copy_is_refused(tmp_path, clip, tables, cause):
    with pytest.raises(MienError, match=cause):
        lay_out(tmp_path, clip, **tables)


def test_the_real_tables_describe_every_clip_of_the_sample(data):
    found = datasets.read([data / "cremad-sample"])
    assert found.credits == [cremad.CREDIT]
    assert Counter(row.label for row in found.rows) == dict.fromkeys(cremad.ACTED.values(), 18) | {"neutral": 36}
    for row in found.rows:
        assert (row.part, row.neutral.stem) == ("test", f"{row.subject}_IEO_NEU_XX")
        assert row.groups.keys() == {"sex", "age", "race", "raters"}
        assert sum(row.shares.values()) == pytest.approx(1) and row.shares[row.label] >= 0.5
    assert sum(max(row.shares.values()) < 1 for row in found.rows) > len(found.rows) / 2, "raters seldom all agree"


@pytest.mark.parametrize("folder", ["", "fairface-img-margin025-trainval"])
def test_fairface_gives_its_training_pictures_without_labels(tmp_path, folder):
    for name in ("train/1.jpg", "train/2.jpg", "train/.DS_Store", "val/1.jpg"):
        (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / name).touch()
    (tmp_path / fairface.TABLE).touch()
    found = datasets.read([tmp_path])
    assert (found.fairface, found.rows) == (tmp_path, [])
    assert [(row.path, row.shares, row.part) for row in fairface.rows(tmp_path)] == [
        (tmp_path / folder / "train" / name, {}, "train") for name in ("1.jpg", "2.jpg")
    ]


def test_fairface_without_its_pictures_is_refused(tmp_path):
    (tmp_path / fairface.TABLE).touch()
    with pytest.raises(MienError, match="no train folder"):
        fairface.rows(tmp_path)
