import json
import subprocess
import sys

import numpy as np
import pytest

from bo_agents import load_policy
from bo_agents.datasets.experience import Experience
from bo_agents.spibb import DQN, SOFT_SPIBB_DQN, SPIBB_DQN
from bo_agents.tabular import SPIBB_TABULAR
from bo_agents.threads import map_on_cores

TASK = {"dataset_size": 1000, "evaluation_episodes": 100}
SMALL = TASK | {"updates": 40, "width": 16}
STATE = [0.2, 0.2, 0.3, 0.3]


@pytest.fixture
def folder(tmp_path):
    SPIBB_DQN.save_policy(SMALL | {"n_wedge": 1}, 0, tmp_path / "policy")
    return tmp_path / "policy"


@pytest.mark.parametrize(
    ("agent", "params"),
    [
        (SPIBB_DQN, SMALL | {"n_wedge": 1, "reports": 3}),
        (SPIBB_DQN, SMALL | {"env": "gridworld"}),
        (SOFT_SPIBB_DQN, SMALL | {"env": "noisy-cartpole"}),
        (DQN, SMALL | {"recipe": "paper"}),
        (SPIBB_TABULAR, TASK),
    ],
)
def test_a_loaded_policy_scores_exactly_what_its_run_reported(agent, params, tmp_path):
    agent.save_policy(params, 3, tmp_path)
    *_, reports = agent.train(params, [3])
    experience = Experience(agent.settings(**params), 3)
    assert map_on_cores(experience.report, [load_policy(tmp_path).policy]) == reports


def test_a_fresh_process_needs_only_the_folder_and_imports_torch_only_to_load(folder):
    code = (
        "import sys, bo_agents; assert 'torch' not in sys.modules;"
        f"print(bo_agents.load_policy(sys.argv[1]).probabilities({STATE}).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, folder])
    assert json.loads(printed) == pytest.approx(load_policy(folder).probabilities(STATE))


def test_actions_are_drawn_with_the_policys_probabilities(folder):
    policy = load_policy(folder, seed=0)
    seen = np.bincount([policy.act(STATE) for _ in range(1500)], minlength=9) / 1500
    np.testing.assert_allclose(seen, policy.probabilities(STATE), atol=0.04)
    assert policy.probabilities([STATE] * 5).shape == (5, 9)


@pytest.mark.parametrize(
    ("observation", "why"), [([1, 2], "shape"), ([STATE] * 2, "one obs"), ([np.nan] * 4, "NaN")]
)
def test_a_bad_observation_is_refused(folder, observation, why):
    with pytest.raises(ValueError, match=why):
        load_policy(folder).act(observation)


def test_a_discrete_policy_takes_the_cells_number(tmp_path):
    SPIBB_TABULAR.save_policy(TASK, 0, tmp_path)
    assert load_policy(tmp_path).act(20) in range(4)
    with pytest.raises(ValueError, match="0 to 24"):
        load_policy(tmp_path).act(25)


def test_a_saved_policy_can_be_the_next_baseline_and_is_saved_with_it(folder, tmp_path):
    expected = load_policy(folder).probabilities(STATE).tolist()
    SPIBB_DQN.save_policy(SMALL | {"baseline": str(folder), "n_wedge": 1e9}, 1, tmp_path / "next")
    (folder / "policy.safetensors").unlink()
    assert load_policy(tmp_path / "next").probabilities(STATE).tolist() == expected


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [('"format": 1', '"format": 2', "format 2"), ('"softmax"', '"os.system"', "damaged")],
)
def test_a_newer_or_altered_policy_is_refused(folder, old, new, why):
    description = folder / "policy.json"
    description.write_text(description.read_text().replace(old, new))
    with pytest.raises(ValueError, match=why):
        load_policy(folder)
