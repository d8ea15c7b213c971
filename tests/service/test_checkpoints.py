"""An agent that keeps checkpoints and a policy in each run's folder."""

import shutil

import pytest
from pydantic import BaseModel

from bo_service import InputError


class Settings(BaseModel):
    x: float = 0.0


class Checkpointing:
    settings, metrics, shares_seeds, stacks, checkpoints = Settings, ("reward",), False, False, True

    def __init__(self):
        self.trained, self.interrupt_at = [], None

    def train(self, params, seeds, folders):
        (folder,) = folders
        folder.mkdir(parents=True, exist_ok=True)
        for step in range(1, 7):
            checkpoint = folder / f"checkpoint-{step:04}.safetensors"
            if not checkpoint.exists():
                if len(self.trained) == self.interrupt_at:
                    raise KeyboardInterrupt
                self.trained.append((seeds[0], step))
                checkpoint.touch()
            if params["x"] > 0.9 and step == 2:
                raise FloatingPointError
            yield [{"reward": step * params["x"]}]
        (folder / "policy").mkdir()
        (folder / "policy" / "policy.json").write_text(str(seeds[0]))


@pytest.fixture
def agent(install_agent):
    return install_agent("own", Checkpointing())


def test_an_interrupted_run_goes_on_from_its_checkpoint_and_its_policy_is_copied(
    agent, open_study, tmp_path
):
    study = open_study(agent="own", try_first=[{"x": 0.5}], budget={"trials": 1, "seeds": 2})
    agent.interrupt_at = 9
    with pytest.raises(KeyboardInterrupt):
        study.run()
    agent.interrupt_at = None
    study.run()
    run = study.save_policy(tmp_path / "saved")
    assert (tmp_path / "saved" / "policy.json").read_text() == str(run.seed)
    assert len(agent.trained) == len(set(agent.trained)) == 12
    assert [len(run.reports) for run in study.history.runs] == [6, 6]
    assert all(run.result == again for run, again in study.rerun(0))
    assert len(agent.trained) == 24
    shutil.rmtree(study.store.folder(study.history))
    with pytest.raises(InputError, match="has left a policy"):
        study.save_policy(tmp_path / "again")


def test_runs_that_will_never_go_on_keep_no_checkpoints(agent, open_study):
    study = open_study(agent="own", try_first=[{"x": 0.5}, {"x": 1}], budget={"runs": 8})
    study.run()
    history = study.history
    kept = {
        (run.state, any(study.store.run_folder(history, run).glob("checkpoint-*")))
        for run in history.runs
    }
    assert kept == {("complete", True), ("stopped", False), ("failed", False)}
