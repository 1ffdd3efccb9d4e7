"""What may come on the robot_description topic."""

import pytest

from physeval_model.errors import InputError
from physeval_model.robot.description import from_topic
from physeval_model.robot.wire_profile import WireProfile


def test_it_names_no_file_and_is_xacro_only_if_the_profile_allows(robot):
    xacro = '<robot name="a"><link name="${1 + 1}"/></robot>'
    trusting = robot.profile.model_copy(update={"wire": WireProfile(trust_xacro=True)})
    assert from_topic(robot.description, robot.profile) == robot.description
    assert from_topic(xacro, trusting) == xacro
    with pytest.raises(InputError, match="trust_xacro"):
        from_topic(xacro, robot.profile)
    with pytest.raises(InputError, match="neither URDF nor xacro"):
        from_topic("robot.xacro", trusting)
