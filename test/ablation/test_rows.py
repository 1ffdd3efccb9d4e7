import numpy as np
import pytest
import torch

from physeval_model.ablation.rows import ROWS, chosen_rows
from physeval_model.errors import InputError
from physeval_model.imagination.checkpoint import Model
from physeval_model.policies.policy import Replay
from physeval_model.policies.slowed import Slowed


@pytest.mark.parametrize("row", [row for row in ROWS.values() if row.versus], ids=lambda row: row.name)
def test_a_row_has_the_budget_and_no_fewer_blocks_than_the_one_it_is_set_against(row):
    def size(row):
        with torch.device("meta"):
            network = Model.untrained(row.config).network
        blocks = len(network.trunk.blocks) + len(network.context.blocks if network.context else ())
        return blocks, sum(row.recipe.steps), row.recipe.batch, row.config.codec, row.config.stride

    other = ROWS[row.versus]
    assert size(row) == size(other)
    changes = (
        row.config.injection != other.config.injection,
        row.config.without != other.config.without,
        row.recipe.rollout_chunks != other.recipe.rollout_chunks,
    )
    assert sum(changes) == 1 and row.tuned == changes[0]


def test_an_unknown_row_is_told_the_others():
    with pytest.raises(InputError, match=r"no row 'hybrid'.*motion-hybrid"):
        chosen_rows(["hybrid"])


def test_a_slowed_policy_takes_the_same_path_in_more_steps():
    observation = type("Seen", (), {"joints": np.zeros(2)})
    policy = Slowed(Replay(np.array([[4.0, 0], [8, -4]])), 4)
    assert policy.act(observation).T.tolist() == [[1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 0, 0, -1, -2, -3, -4]]
    assert policy.act(observation) is None
