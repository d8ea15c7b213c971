import numpy as np
import pandas as pd
import pytest

from bo_agents.logs import LogError, read_log

NEXT = ["next_obs_0", "next_obs_1"]


@pytest.fixture
def read(tmp_path):
    def save_and_read(frame, columns=None, edit=str, name="log.csv", **options):
        path = tmp_path / name
        frame.to_csv(path, **{"index": False} | options)
        if edit is not str:
            path.write_text(edit(path.read_text()))
        return read_log(path, columns)

    return save_and_read


def test_standard_columns_need_no_settings(read, table, assert_is_table):
    log = read(table)
    assert_is_table(log)
    np.testing.assert_allclose(log.propensities, np.where(table.action, table.prob_1, table.prob_0))
    assert log.notes == ()


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";", "decimal": ","},
        {"decimal": ","},
        {"sep": "\t"},
        {"sep": " "},
        {"index": True},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"quoting": 1},
        {"name": "log.csv.gz"},
        {"edit": lambda text: "Pump trial, week 3\n\n" + text + "\n,,,\n"},
        {"edit": lambda text: "# " + text.replace(",", ", ")},
        {"edit": lambda text: text.replace("\n", ",\n")},
        {"edit": lambda text: text.replace("True", "yes").replace("False", "NO")},
        {"edit": lambda text: text.replace("next_obs_", "Next Obs ").replace("-", "−")},
        {"edit": lambda text: text.replace("\n3,", f"\n{text.splitlines()[0]}\n3,", 1)},
    ],
)
def test_tables_saved_in_other_ways_load_alike(read, table, assert_is_table, options):
    assert_is_table(read(table, **options))


def test_cells_that_hold_arrays_are_unpacked(read, table, assert_is_table):
    packed = table[["episode", "action", "reward", "terminated", "truncated"]].assign(
        state=list(table[["obs_0", "obs_1"]].to_numpy()), next_state=table[NEXT].to_numpy().tolist()
    )
    assert_is_table(read(packed))


@pytest.mark.parametrize(
    "columns", [{"obs": ["heat", "lo*"], "action": "valve"}, "obs=heat+load, action=valve"]
)
def test_other_names_can_be_mapped(read, table, assert_is_table, columns):
    names = {"obs_0": "heat", "obs_1": "load", "action": "valve"}
    renamed = table.rename(columns=names | {"next_obs_0": "next_heat", "next_obs_1": "next_load"})
    assert_is_table(read(renamed, columns))
    with pytest.raises(LogError, match=r"nothing is named obs or action.*heat.*columns ="):
        read(renamed)


def test_interleaved_and_shuffled_episodes_are_put_in_order(read, table):
    table["step"] = table.groupby("episode").cumcount()
    for mixed in (
        table.sort_values("step").drop(columns="step"),
        table.sample(frac=1, random_state=0),
    ):
        assert sorted(read(mixed).returns) == pytest.approx(sorted(read(table).returns))


def test_shuffled_rows_with_no_step_are_refused(read, table):
    with pytest.raises(LogError, match="Keep the rows in the order"):
        read(table.sample(frac=1, random_state=0))


def test_without_next_states_only_the_last_rows_of_time_outs_are_lost(read, table):
    log, kept = read(table.drop(columns=NEXT)), table[~table.truncated]
    assert log.terminated.tolist() == kept.terminated.tolist()
    np.testing.assert_allclose(log.next_states[~log.terminated], kept[~kept.terminated][NEXT])


def test_one_flag_is_a_time_out_at_the_time_limit_and_says_so(read, table, assert_is_table):
    single = table.assign(done=table.pop("truncated") | table.terminated).drop(columns="terminated")
    log = read(single)
    assert_is_table(log)
    assert "read as time-outs" in log.notes[0]
    assert read(single, {"terminated": "done"}).terminated.sum() == 6
    with pytest.raises(LogError, match="may mark a true end or a time limit"):
        read(single[single.episode % 2 == 1])


@pytest.mark.parametrize("names", [(-1, 1), (1, 2), ("close", "open"), (0.5, 2.5)])
def test_actions_keep_their_own_names(read, table, names):
    named = table.assign(action=[names[a] for a in table.action])
    log = read(named.drop(columns=["prob_0", "prob_1"]))
    assert (log.action_names, log.actions.tolist()) == (names, table.action.tolist())


def test_probabilities_follow_the_actions_that_their_columns_name(read, table):
    named = table.assign(action=table.action.map({0: "up", 1: "down"}))
    log = read(named.rename(columns={"prob_0": "prob_up", "prob_1": "prob_down"}))
    np.testing.assert_allclose(log.propensities, read(table).propensities)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("obs_1", np.nan, "obs_1 is empty or NaN"),
        ("reward", np.inf, "reward is 'inf'"),
        ("reward", "12 kg", "reward is '12 kg'"),
        ("action", np.nan, "action is empty or NaN"),
        ("action", 7, "the action is 7"),
        ("terminated", "maybe", "terminated is 'maybe'"),
        ("prob_0", 2.0, "the probabilities sum to"),
        ("prob_0", -0.5, "a probability is negative"),
    ],
)
def test_a_bad_cell_names_its_line(read, table, column, value, cause):
    table = table.astype(object)
    table.loc[4, column] = value
    with pytest.raises(LogError, match=f"log.csv: line 8: {cause}"):
        read(table, edit=lambda text: "A title\n" + text.replace("\n", "\n\n", 1))


@pytest.mark.parametrize("line", [2, 6])
@pytest.mark.parametrize("extra", [",1", ",1,2,3"])
def test_a_row_with_too_many_cells_names_its_line(read, table, line, extra):
    def lengthen(text):
        lines = text.splitlines()
        lines[line - 1] += extra
        return "\n".join(lines)

    with pytest.raises(LogError, match=f"line {line}: it has more cells"):
        read(table, edit=lengthen)


def test_continuous_actions_are_refused(read, table):
    with pytest.raises(LogError, match="look continuous"):
        read(table.assign(action=table.obs_0))
    with pytest.raises(LogError, match="vector of 2 numbers"):
        read(table.rename(columns={"action": "action_0"}).assign(action_1=0.5))


def test_files_that_hold_no_log_name_the_cause(read, table, tmp_path):
    with pytest.raises(LogError, match="CSV UTF-8"):
        read(table, encoding="utf-16")
    with pytest.raises(LogError, match="no rows"):
        read(table[:0])
    with pytest.raises(LogError, match="empty"):
        read(pd.DataFrame())
    with pytest.raises(LogError, match="no such file"):
        read_log(tmp_path / "missing.csv")
    table.to_pickle(tmp_path / "log.pkl")
    with pytest.raises(LogError, match="a pickle, which is never loaded"):
        read_log(tmp_path / "log.pkl")
