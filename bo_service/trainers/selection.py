"""From a definition to the trainer that it names."""

from bo_service.core.definition import Definition
from bo_service.core.errors import InputError
from bo_service.trainers.agent import AgentTrainer, check_definition, find_agent
from bo_service.trainers.inline import InlineTrainer, TrainFunction
from bo_service.trainers.protocol import Trainer


def check_trainer(definition: Definition, source: str) -> None:
    """Refuse whatever can be known to be wrong before any training."""
    try:
        if definition.agent is not None:
            check_definition(definition, find_agent(definition.agent))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def make_trainer(definition: Definition, train: TrainFunction | None = None) -> Trainer:
    if train is not None:
        return InlineTrainer(train)
    if definition.agent is not None:
        return AgentTrainer(find_agent(definition.agent))
    raise InputError(
        f"{definition.name} names no trainer. Add agent, function or command to its study file "
        "and run that, or pass a function to study.run()."
    )
