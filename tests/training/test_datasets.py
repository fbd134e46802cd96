import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import MienError
from mien_training import datasets, splits
from mien_training.datasets.rows import Row

CLEAN = "path,label,subject,neutral\nfaces/é 1.png,happiness,s1,faces/0.png\nfaces/0.png,neutral,s1,\n"


def lay_out(root, files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name] if isinstance(files, dict) else "")
    return datasets.read([root]).rows


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Our faces, 2026\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("/", "\\"),
        CLEAN.replace("happiness", "Happy").replace("path,label", "Path,LABEL"),
        CLEAN + CLEAN,
    ],
    ids=["clean", "Windows", "semicolons", "tabs", "spaces", "title", "backslashes", "spelling", "pasted twice"],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "set.csv").write_bytes(text.encode())
    rest, smile = tmp_path / "faces/0.png", tmp_path / "faces/é 1.png"
    assert datasets.read([tmp_path / "set.csv"]).rows == [
        Row(smile, "happiness", "s1", rest),
        Row(rest, "neutral", "s1"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"path,label\n", "no rows"),
        (b"path,label\n\n,fear\n", "line 3: the path is empty"),
        (b"path,label\na,b.png,fear\n", "line 2: more cells"),
        (b"path,label,label\n", "two columns named label"),
        (b"path,label,subject\na.png,fear,ann\na.png,fear,bo\n", "line 3: .* also listed under 'ann'"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, content, cause):
    (tmp_path / "set.csv").write_bytes(content)
    with pytest.raises(MienError, match=cause):
        datasets.read([tmp_path / "set.csv"])


@pytest.mark.parametrize(
    ("header", "column", "fix"),
    [
        ("path,label,subject,neutral_path", "neutral_path", "rename it to 'neutral'"),
        ("path,label,subject,NeutralImage", "NeutralImage", "rename it to 'neutral'"),
        ("path,label,subject,nuetral", "nuetral", "rename it to 'neutral'"),
        ("path,label,subject,neutral reference", "neutral reference", "rename it to 'neutral'"),
        ("path,label,subjects", "subjects", "rename it to 'subject'"),
        ("path,label,subj_id", "subj_id", "rename it to 'subject'"),
        ("path;Label ID;subject", "Label ID", "rename it to 'label'"),
        ("path,lable", "lable", "rename it to 'label'"),
        ("filepath,label", "filepath", "rename it to 'path'"),
        ("path,label,Label ID", "Label ID", "close to 'label'; remove it"),
    ],
)
def test_a_column_close_to_a_known_one_is_refused_with_the_fix(tmp_path, header, column, fix):
    (tmp_path / "set.csv").write_text(f"{header}\na.png,fear\n")
    with pytest.raises(MienError, match=f"'{column}'.*{fix}"):
        datasets.read([tmp_path / "set.csv"])


@pytest.mark.parametrize("subject", ["subject", "who"])
def test_other_columns_are_named_once(tmp_path, caplog, subject):
    extra = ["Sex", "age", "race", "group", "subject_age", "Subject Sex", "level", "batch", "label_source", "id"]
    rows = [f"{name}.png,fear,ann,{'x,' * len(extra)}untitled," for name in "ab"]
    (tmp_path / "set.csv").write_text("\n".join([f"path,label,{subject},{','.join(extra)},,", *rows]))
    assert [row.label for row in datasets.read([tmp_path / "set.csv"]).rows] == ["fear", "fear"]
    named = extra if subject == "subject" else [subject, *extra]
    (line,) = caplog.messages
    assert line.endswith(f": {', '.join(map(repr, named))}, number 14")


def test_ckplus_gives_its_labelled_sequences(tmp_path):
    files = {f"cohn-kanade-images/S005/00{n}/S005_00{n}_00000001.png": "" for n in (1, 2)}
    rows = lay_out(tmp_path, files | {"Emotion/S005/001/S005_001_00000011_emotion.txt": "   3.0000000e+00\n"})
    sequence = tmp_path / "cohn-kanade-images/S005/001"
    assert rows == [Row(sequence, "disgust", "S005", sequence)]


def test_jaffe_rows_rest_on_another_picture_of_the_same_person(tmp_path):
    names = ["KA.AN1.39.tiff", "KA.NE1.26.tiff", "KA.NE2.27.tiff", "YM.SU3.60.tiff", "README.txt", "._KA.AN1.39.tiff"]
    assert [(row.label, row.subject, row.neutral and row.neutral.name) for row in lay_out(tmp_path, names)] == [
        ("anger", "KA", "KA.NE1.26.tiff"),
        ("neutral", "KA", "KA.NE2.27.tiff"),
        ("neutral", "KA", "KA.NE1.26.tiff"),
        ("surprise", "YM", None),
    ]


@pytest.mark.parametrize(
    ("pattern", "people"),
    [
        ("{label}/{who}/1.png", 2),
        ("{label}/{who}_1.png", 2),
        ("{label}/img_{who}.png", 4),
        ("{label}/{label}_{who}.png", 4),
    ],
)
def test_a_folder_for_each_label_names_people_only_where_it_can(tmp_path, pattern, people):
    names = [pattern.format(label=label, who=who) for label in ("Happy", "wink") for who in ("ann", "bo")]
    rows = lay_out(tmp_path, [*names, "Happy/Thumbs.db", ".DS_Store"])
    assert [row.label for row in rows] == ["happiness", "happiness", "wink", "wink"]
    assert len({row.subject for row in rows}) == people


def crowd(people, samples):
    return [
        Row(f"{p}{label}{t}", label, f"p{p}") for p in range(people) for label in "abc" for t in range(samples + p % 2)
    ]


@given(st.integers(4, 12), st.integers(2, 4), st.integers(0, 99))
def test_folds_test_every_row_once_and_share_no_subject(people, folds, seed):
    rows = crowd(people, 1)
    tests = splits.by_subject(rows, folds, seed)
    assert len(tests) == folds and set(sum(tests)) == {1}
    for test in tests:
        assert len({(row.subject, tested) for row, tested in zip(rows, test, strict=True)}) == people


@given(st.integers(1, 6), st.integers(0, 99))
def test_within_subject_trains_on_another_row_of_each_person_and_label_each_time(people, seed):
    rows = crowd(people, 3)
    trained = [
        [row for row, tested in zip(rows, test, strict=True) if not tested]
        for test in splits.within_subject(rows, seed)
    ]
    assert [len({(row.subject, row.label) for row in part}) for part in trained] == [3 * people] * 3
    assert len({row.path for part in trained for row in part}) == sum(map(len, trained)) == 9 * people


def test_halves_train_on_half_of_each_label():
    rows = crowd(4, 2)
    tests = splits.halves(rows, 0)
    assert len({test.tobytes() for test in tests}) == 3
    for test in tests:
        assert sorted(row.label for row, tested in zip(rows, test, strict=True) if tested) == sorted("abc" * 5)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (crowd(3, 2), "need 4 subjects, and there are 3"),
        ([*crowd(4, 2), Row("x", "d", "p0")], "only one subject shows d"),
        ([*crowd(4, 2), Row("x", "a", "", place="line 9")], "line 9 names no subject"),
    ],
)
def test_folds_that_cannot_be_fair_are_refused(rows, cause):
    with pytest.raises(MienError, match=cause):
        splits.by_subject(rows, 4, 0)
