import numpy as np

from physeval_model.imagination.world import ImaginedWorld
from physeval_model.policies.perceive_and_plan import at_level
from physeval_model.policies.policy import Replay, Run, play_together
from physeval_model.recordings.start import read_start


def test_passes_have_one_shape_and_a_crowd_changes_no_bit(robot):
    world, start, shapes = ImaginedWorld(robot, pass_tokens=96), read_start("place"), []
    world.model.network.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    (alone,) = play_together(world, start, [[Run(at_level("fine", robot, "place", 0), most_steps=110)]])
    crowd = [Run(Replay(np.array(alone.commands) + 0.001 * shift)) for shift in range(5, -1, -1)]
    assert len(list(play_together(world, start, [[run] for run in crowd]))) == 6
    assert len(shapes) > 20 and len(set(shapes)) == 1
    last, again = alone.observations[-1], crowd[-1].observations[-1]
    assert np.array_equal(last.joints, again.joints) and np.array_equal(last.Ts_world_part, again.Ts_world_part)
    assert not np.array_equal(last.Ts_world_part, alone.observations[0].Ts_world_part)
