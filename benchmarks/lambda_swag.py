"""How wide the lambda agent's SWAG posterior is, beside the errors that its model really makes.

python benchmarks/lambda_swag.py
"""

from contextlib import closing

import torch
from harness import print_table
from scipy.stats import spearmanr

from bo_agents.lambda_ import rssm
from bo_agents.lambda_.layers import layers_of
from bo_agents.lambda_.learner import Learner
from bo_agents.lambda_.settings import LambdaSettings

SAMPLES, SEQUENCES = 16, 2000


def measure(learner):
    """One step ahead, from replayed states: the samples' disagreement, and the model's error."""
    model, replay = learner.model, learner.replay
    layers, senses = model.parameters.frozen, model.senses
    batch = replay.at(replay.draw(2, SEQUENCES, learner.rng))
    first, second = (senses.encode(layers, senses.features(seen)) for seen in batch.observation)
    h = batch.recurrent[0]
    start = (h, rssm.posterior(layers, h, first).mean, batch.action[1])
    h, prior = rssm.transition(layers, *start)
    errors = (rssm.posterior(layers, h, second).mean - prior.mean).square().mean(-1)

    model.settings = learner.settings.model_copy(update={"swag_samples": SAMPLES})
    stacked = (part.expand(SAMPLES, -1, -1) for part in start)
    samples = layers_of(model.sample_transitions(), model.transition_shapes)
    spreads = rssm.transition(samples, *stacked)[1].mean.var(0).mean(-1)
    model.settings = learner.settings

    kept = batch.first[1] == 0
    spread, error = (x[kept].mean().sqrt() for x in (spreads, errors))
    rank = spearmanr(spreads[kept], errors[kept]).statistic
    return [f"{x:.3f}" for x in (spread, error, spread / error, rank)]


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rows = []
    with closing(Learner(LambdaSettings(), 1001)) as learner:
        for share in (0.05, 0.25, 0.5, 0.75, 1.0):
            learner.train_until(share)
            rows.append([f"{share:.0%}", *measure(learner)])
    print_table(["of the steps", "SWAG's spread", "real error", "ratio", "rank correlation"], rows)
