from contextlib import closing
from itertools import islice

import numpy as np
import pytest
import torch

from bo_agents import load_policy
from bo_agents.graphs import Graphs, occupying
from bo_agents.lambda_ import LAMBDA
from bo_agents.lambda_.learner import Learner
from bo_agents.spibb import ANY_DQN, SPIBB_DQN
from bo_agents.spibb.training import Stack
from bo_agents.threads import map_on_cores
from bo_service import Study

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

SMALL = {"dataset_size": 1000, "updates": 45, "evaluation_episodes": 50, "n_wedge": 1.5}
TINY = {"preset": "tiny", "updates": 60, "steps": 4000, "swag_period": 3}
EITHER_SENSE = pytest.mark.parametrize("images", [False, True], ids=["states", "images"])


@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("algorithm", ["spibb-dqn", "soft-spibb-dqn", "ramdp", "dqn"])
def test_a_stack_learns_the_same_values_on_either_device(monkeypatch, algorithm, recipe):
    # At the usual ε, a gradient that is only rounding error still makes a full step.
    monkeypatch.setattr("bo_agents.spibb.optimisers.ADAM_EPSILON", 1e-3)
    monkeypatch.setattr("bo_agents.spibb.optimisers.RMS_EPSILON", 1e-3)
    settings = ANY_DQN.settings(**SMALL, algorithm=algorithm, recipe=recipe, learning_rate=0.001)

    def values(device):
        trained = Stack(settings, range(3), False, device).advance(1)
        return torch.stack([q(torch.from_numpy(member.data.states)) for member, q in trained])

    on_cpu, on_gpu = values("cpu"), values("cuda")
    assert (on_gpu - on_cpu).norm() < 2e-3 * on_cpu.norm()


def test_a_stacks_result_is_repeatable_and_does_not_depend_on_reports():
    params = SMALL | {"device": "cuda"}
    *_, reported_often = SPIBB_DQN.train(params | {"reports": 3}, range(20))
    assert [reported_often] == list(SPIBB_DQN.train(params, range(20)))


@EITHER_SENSE
def test_lambda_has_the_same_gradients_on_either_device(images):
    settings = LAMBDA.settings(**TINY, images=images, model_updates=0)

    @torch.inference_mode(False)
    def gradients(device):
        found = []
        with occupying(device), closing(Learner(settings, 0, device)) as learner:
            learner.train_until(0)
            behaviour = learner.behaviour
            for soap in (
                learner.model.optimiser,
                behaviour.actor_optimiser,
                behaviour.critic_optimiser,
            ):
                flat, gradient = soap.parameters.flat, soap.parameters.gradient
                flat += 0.05 * torch.randn(len(flat), generator=learner.rng).to(device)
                soap.step = lambda _, g=gradient: (found.append(g.cpu().clone()), g.zero_())
            for _ in range(3):
                learner.update()
        return found

    for on_cpu, on_gpu in zip(*map_on_cores(gradients, ["cpu", "cuda"]), strict=True):
        assert (on_gpu - on_cpu).norm() < 5e-3 * on_cpu.norm()


@EITHER_SENSE
def test_graphs_change_no_bit_of_lambdas_result(monkeypatch, images):
    params = TINY | {"device": "cuda", "images": images}
    recorded = list(LAMBDA.train(params, [1, 2]))
    monkeypatch.setattr(Graphs, "call", lambda _, f, *inputs: f(*(x.cuda() for x in inputs)))
    assert list(LAMBDA.train(params, [1, 2])) == recorded


@pytest.mark.parametrize(("first", "then"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_goes_on_on_any_device(tmp_path, monkeypatch, first, then):
    unbroken, updates, update = (
        list(LAMBDA.train(TINY | {"device": first}, [1])),
        [],
        Learner.update,
    )
    with closing(LAMBDA.train(TINY | {"device": first}, [1], folders=[tmp_path])) as training:
        list(islice(training, 3))
    monkeypatch.setattr(Learner, "update", lambda self: updates.append(update(self)))
    resumed = list(LAMBDA.train(TINY | {"device": then}, [1], folders=[tmp_path]))
    assert resumed[:3] == unbroken[:3] and 0 < len(updates) <= 15
    assert first != then or resumed == unbroken
    assert resumed[3][0]["cost_regret"] == pytest.approx(unbroken[3][0]["cost_regret"], abs=0.02)
    assert np.isfinite(load_policy(tmp_path / "policy").act([0.0] * 60)).all()


def test_a_policy_trained_on_a_gpu_is_saved_for_the_cpu(tmp_path):
    SPIBB_DQN.save_policy(SMALL | {"device": "cuda"}, 0, tmp_path / "spibb")
    assert load_policy(tmp_path / "spibb").act([0.1] * 4) in range(9)
    LAMBDA.save_policy(TINY | {"device": "cuda"}, 0, tmp_path / "lambda")
    assert load_policy(tmp_path / "lambda").act([0.0] * 60).shape == (2,)


def test_a_full_gpu_is_named_with_what_to_do():
    with pytest.raises(MemoryError, match="too little free memory"), occupying("cuda"):
        torch.empty(2**42, device="cuda")


def test_a_study_goes_on_on_another_device(tmp_path):
    def run(device, trials):
        definition = {
            "name": "moving",
            "agent": "spibb-dqn",
            "settings": SMALL | {"device": device},
            "space": {"discount": {"low": 0.8, "high": 0.99}},
            "objective": {"maximize": "reward"},
            "budget": {"trials": trials, "seeds": 3, "confirm": 0},
        }
        study = Study.open(definition, tmp_path / "s.db")
        study.run()
        return list(study.runs()["reward"])

    first, both = run("cuda", 2), run("cpu", 3)
    assert both[:6] == first and len(both) == 9 and np.isfinite(both).all()
