import pytest

from bo_service.core.records import Run
from bo_service.worker.attempt import Attempt


@pytest.mark.parametrize(
    "replayed", [[1, 2, 3, 4], [4]], ids=["from its seed", "from a checkpoint"]
)
def test_a_paused_run_that_lost_its_process_ends_with_its_true_result(replayed):
    run = Run(0, 0, 0, reports=({"reward": 1}, {"reward": 2}, {"reward": 3}))
    attempt = Attempt(([{"reward": reward}] for reward in replayed), [run])
    while attempt.step():
        pass
    assert [report["reward"] for report in attempt.brought_up_to_date(run).reports] == [1, 2, 3, 4]
