import numpy as np
import pytest

from bo_service import InputError, Study
from bo_service.core.reading import read_dict, read_file

CLEAN = """agent = "ramdp"

[settings]
env = "helicopter"

[space]
kappa = { low = 0.001, high = 10, log = true, also = [0] }
discount = { low = 0.8, high = 0.99 }

[objective]
maximize = "reward"

[budget]
trials = 24
seeds = 5
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("low = 0.001", "low = 0", ["[space] kappa", "cannot start at 0", "also = [0]"]),
        ("low = 0.8", "low = 0.99", ["[space] discount", "below high"]),
        ("high = 0.99", "high = 1.5", ["[space] discount", "1.5", "less than or equal to 1"]),
        ("high = 0.99", "high = 0,99", ["line 8", "0,99", "0.5"]),
        ("high = 0.99", 'high = "0.99"', ["[space] discount.high", "number"]),
        ("high = 0.99", "hihg = 0.99", ["[space] discount.hihg", "Did you mean high?"]),
        ("high = 0.99", "high = inf", ["[space] discount.high", "finite"]),
        ("discount =", "discuont =", ["[space] discuont", "Did you mean discount?"]),
        ("discount = { low = 0.8, high = 0.99 }", "discount = 0.9", ["[settings]"]),
        (
            "discount = { low = 0.8, high = 0.99 }",
            "width = { low = 8, high = 64 }",
            ['type = "int"'],
        ),
        ("also = [0]", "when = { los = 1 }", ["[space] kappa", "when names los"]),
        ('"reward"', '"rewrd"', ["[objective]", "Did you mean reward?"]),
        ('"reward"', '"avg(reward)"', ["[objective] maximize", "avg is not a function"]),
        ('"reward"', '"cvar(reward, 0.1)"', ["[budget] seeds", "seeds = 20"]),
        ('"reward"', '"reward"\nsubject_to = ["cost <= 25"]', ["reports no cost"]),
        ('"reward"', '"reward"\nminimize = "reward"', ["exactly one"]),
        ("maximize", "maximise", ["[objective] maximise", "Did you mean maximize?"]),
        ("[budget]", "[Budget]", ["Budget", "Did you mean budget?"]),
        ("[budget]\n", "", ["[objective] trials", "Move it under [budget]"]),
        ("trials = 24\n", "", ["[budget]", "Set trials, runs or minutes"]),
        ("trials = 24", "trials = 0", ["[budget] trials", "0 is not allowed"]),
        ("seeds = 5", 'seeds = 5\nname = "a"', ["Move it to the top"]),
        ('"ramdp"', '"ramd"', ["agent", "Did you mean ramdp?"]),
        ('env = "helicopter"', "discount = 0.9", ["[space] discount", "[settings] too"]),
    ],
)
def test_a_mistake_is_refused_before_anything_is_stored(tmp_path, old, new, words):
    file = tmp_path / "mine.toml"
    file.write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError) as refusal:
        Study.open(file, store=tmp_path / "store.db")
    assert str(refusal.value).startswith(f"{file}: ")
    assert [word for word in words if word not in str(refusal.value)] == []
    assert not (tmp_path / "store.db").exists()


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(CLEAN)
    clean = read_file(file)
    file.write_bytes(b"\xef\xbb\xbf\r\n\r\n" + CLEAN.replace("\n", "\r\n").encode())
    assert read_file(file) == clean
    file.write_bytes(CLEAN.encode("utf-16"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_file(file)


def test_a_dict_may_hold_numpy_values_and_tuples():
    space = {"a": {"low": np.int64(1), "high": np.float32(2)}, "b": {"choices": ((1, 2), None)}}
    written = {"name": "a", "space": space, "objective": {"maximize": "r"}, "budget": {"runs": 1}}
    space = read_dict(written, "here").space
    assert space["a"].bounds == (1.0, 2.0)
    assert space["b"].choices == [[1, 2], None]
