import sys

import numpy as np
import pytest

from bo_agents.logs import LogError, read_log


@pytest.fixture
def arrays(table):
    return {
        "observations": table[["obs_0", "obs_1"]].to_numpy(),
        "actions": table.action.to_numpy(),
        "rewards": table[["reward"]].to_numpy(),
        "next_observations": table[["next_obs_0", "next_obs_1"]].to_numpy(),
        "terminals": table.terminated.to_numpy(),
        "timeouts": table.truncated.to_numpy(),
    }


def write_hdf5(path, arrays):
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
    return path


def test_npz_loads_and_leaves_its_pickles_alone(tmp_path, arrays, assert_is_table):
    np.savez(tmp_path / "log.npz", infos=np.array([{}], object), **arrays)
    assert_is_table(read_log(tmp_path / "log.npz"))
    np.savez(tmp_path / "log.npz", **arrays | {"actions": arrays["actions"].astype(object)})
    with pytest.raises(LogError, match="actions holds pickled objects"):
        read_log(tmp_path / "log.npz")


def test_d4rl_keeps_time_outs_apart_from_true_ends(tmp_path, arrays, assert_is_table):
    assert_is_table(read_log(write_hdf5(tmp_path / "log.hdf5", arrays | {"infos/goal": [1]})))


def test_a_wrong_shape_or_nan_names_the_row(tmp_path, arrays):
    np.savez(tmp_path / "log.npz", **arrays | {"rewards": arrays["rewards"][:20]})
    with pytest.raises(LogError, match=r"row 20: rewards has the shape \(20, 1\)"):
        read_log(tmp_path / "log.npz")
    states = np.where(np.arange(24)[:, None] == 7, np.nan, arrays["observations"])
    np.savez(tmp_path / "log.npz", **arrays | {"observations": states})
    with pytest.raises(LogError, match="row 7: observations is empty or NaN"):
        read_log(tmp_path / "log.npz")


def test_a_file_that_was_cut_short_says_so(tmp_path, arrays):
    np.savez(tmp_path / "log.npz", **arrays)
    for path in (tmp_path / "log.npz", write_hdf5(tmp_path / "log.h5", arrays)):
        path.write_bytes(path.read_bytes()[:900])
        with pytest.raises(LogError, match="cannot be read"):
            read_log(path)


def test_without_h5py_its_install_command_is_named(tmp_path, monkeypatch):
    (tmp_path / "log.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(LogError, match=r"-m pip install 'h5py>=3.11'$"):
        read_log(tmp_path / "log.h5")


def test_minari_layout_loads_by_its_folder(tmp_path, table, assert_is_table):
    arrays = {}
    for number, rows in table.groupby("episode"):
        states = [*rows[["obs_0", "obs_1"]].to_numpy(), rows.filter(like="next").to_numpy()[-1]]
        episode = {"observations": states, "actions": rows.action, "rewards": rows.reward}
        episode |= {"terminations": rows.terminated, "truncations": rows.truncated}
        arrays |= {f"episode_{2 * number}/{name}": values for name, values in episode.items()}
    (tmp_path / "data").mkdir()
    write_hdf5(tmp_path / "data" / "main_data.hdf5", arrays)
    assert_is_table(read_log(tmp_path))


def test_imitation_rollouts_load_with_their_time_outs(user_file):
    log = read_log(user_file("imitation_cartpole_rollouts.npz"))
    assert (len(log), len(log.lengths), log.terminated.sum()) == (26_964, 57, 57 - 15)
    # CartPole's own equation of motion shows that states and next states are paired rightly.
    moved = log.next_states[:, 0] - log.states[:, 0]
    np.testing.assert_allclose(moved, 0.02 * log.states[:, 1], atol=1e-6)


def test_stable_baselines_pendulum_is_refused_as_continuous(user_file):
    with pytest.raises(LogError, match="look continuous"):
        read_log(user_file("sb2_expert_pendulum.npz"))


def test_a_real_d3rlpy_dump_has_d3rlpys_own_transition_count(tmp_path, arrays):
    d3rlpy = pytest.importorskip("d3rlpy", reason="d3rlpy pins Gymnasium; install it apart")
    del arrays["next_observations"]
    dataset = d3rlpy.dataset.MDPDataset(**arrays)
    with (tmp_path / "log.h5").open("w+b") as file:
        dataset.dump(file)
    log = read_log(tmp_path / "log.h5")
    assert log.lengths.tolist() == [episode.transition_count for episode in dataset.episodes]
    assert (log.format, len(log), log.terminated.sum()) == ("d3rlpy", 21, 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_real_minari_dataset_has_minaris_own_step_count(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="Minari is not installed")
    import gymnasium
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env, buffers = gymnasium.make("CartPole-v1", max_episode_steps=20), []
    env.action_space.seed(0)
    for seed in range(12):
        seen, steps = [env.reset(seed=seed)[0]], []
        while not (steps and any(steps[-1][2:])):
            after, *rest, _ = env.step(action := env.action_space.sample())
            seen.append(after)
            steps.append((action, *rest))
        names = ("actions", "rewards", "terminations", "truncations")
        columns = dict(zip(names, map(list, zip(*steps, strict=True)), strict=True))
        buffers.append(EpisodeBuffer(observations=np.array(seen), **columns))
    dataset = minari.create_dataset_from_buffers("mine/test-v0", buffers, env, data_format="hdf5")
    log = read_log(tmp_path / "mine" / "test-v0")
    assert (len(log), len(log.lengths)) == (dataset.total_steps, dataset.total_episodes)
    assert 0 < log.terminated.sum() == sum(episode.terminations.sum() for episode in dataset) < 12
