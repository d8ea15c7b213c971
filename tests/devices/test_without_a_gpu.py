import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bo_agents import devices, graphs
from bo_agents.lambda_ import LAMBDA
from bo_agents.lambda_ import training as lambda_training
from bo_agents.spibb import SPIBB_DQN, stacking

SMALL = {"dataset_size": 500, "updates": 45, "width": 16, "evaluation_episodes": 50}
TINY = {"preset": "tiny", "updates": 50, "model_updates": 4, "steps": 1600, "reports": 1}


class Tape(TorchDispatchMode):
    """Does on a CPU what a CUDA graph does: the same operations again, on the same memory."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        assert not isinstance(result, bool | int | float), f"{operation} reads a value"
        self.operations.append((operation, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self.operations:
            fresh = operation(*args, **kwargs)
            for kept, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                if kept is not None and kept.data_ptr() != new.data_ptr():
                    kept.data.copy_(new)


def taped_call(self, function, *inputs):
    key = (function.__qualname__, *(tensor.shape for tensor in inputs))
    if key not in self._recordings:
        kept = [tensor.clone() for tensor in inputs]
        with Tape() as tape:
            result = function(*kept)
        self._recordings[key] = graphs.Recording(kept, tape.replay, result)
        return result
    kept, replay, result = self._recordings[key]
    for old, new in zip(kept, inputs, strict=True):
        old.copy_(new)
    replay()
    return result


@pytest.mark.parametrize(
    ("agent", "params"),
    [
        (SPIBB_DQN, SMALL | {"weight_decay": 0.1}),
        (SPIBB_DQN, SMALL | {"recipe": "paper"}),
        (LAMBDA, TINY),
    ],
    ids=["spibb", "authors", "lambda"],
)
def test_replaying_recorded_operations_trains_as_the_code_does(monkeypatch, agent, params):
    params = params | {"device": "cpu"}
    expected = list(agent.train(params, [1]))
    monkeypatch.setattr(graphs.Graphs, "call", taped_call)
    assert list(agent.train(params, [1])) == expected


@pytest.mark.parametrize("agent", [SPIBB_DQN, LAMBDA], ids=["spibb", "lambda"])
def test_asking_for_a_missing_gpu_says_what_to_do(monkeypatch, agent):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=r'finds no GPU here\. Use "auto"'):
        list(agent.train({"device": "cuda"}, [0]))


@pytest.mark.parametrize("present", [False, True])
def test_auto_takes_a_gpu_only_for_large_work(monkeypatch, present):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    best = "cuda" if present else "cpu"
    assert stacking.device_for(SPIBB_DQN.settings(), 1) == "cpu"
    assert stacking.device_for(SPIBB_DQN.settings(), 300) == best
    assert stacking.device_for(SPIBB_DQN.settings(recipe="paper"), 1) == best
    assert lambda_training.device_for(LAMBDA.settings(preset="tiny")) == "cpu"
    assert lambda_training.device_for(LAMBDA.settings(images=True)) == best
    assert lambda_training.device_for(LAMBDA.settings(env="SafetyPointGoal1-v0")) == "cpu"
    assert devices.choose("cpu", gpu_is_faster=True) == "cpu"
