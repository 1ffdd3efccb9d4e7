import numpy as np
import pytest

from physeval_model.errors import InputError
from physeval_model.recordings.actions import read_actions
from physeval_model.table_files import MOST_BYTES, MOST_ROWS

PLAIN = "right_gripper,left_joint1\n0.05,-0.5\n0.025,0.25\n"


@pytest.fixture
def read(robot, tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_actions(tmp_path / "a.csv", robot, robot.home)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN, "utf-8"),
        (PLAIN.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN.replace(",", "\t"), "utf-16"),
        (PLAIN.replace(",", ";").replace(".", ","), "utf-8"),
        ("sep=|\n" + PLAIN.replace(",", "|").replace("-", "−"), "utf-8"),
        ("left_joint1 über 45°,\n,\n" + PLAIN + ",\n\n", "cp1252"),
        (' Right Gripper (m) , LEFT_JOINT1 [rad]\n\n"0,05", -5e-1,\n# slower\n.025,+0.25', "utf-8"),
        ("# right_gripper left_joint1\n  0.05   -0.5\n  0.025   0.25 \n", "utf-8"),
        (",right_gripper,left_joint1\n0,0.05,-0.5\n1,0.025,0.25\n", "utf-8"),
        ("step,Time (s),right_gripper,left_joint1\n,s,m,rad\n0,0,0.05,-0.5\n1,0.03,0.025,0.25\n", "utf-8"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(robot, read, text, encoding):
    expected = np.tile(robot.home, (2, 1))
    expected[:, robot.joint_indices(["right_gripper", "left_joint1"], "")] = [[0.05, -0.5], [0.025, 0.25]]
    assert np.array_equal(read(text, encoding), expected)


def test_in_one_column_a_comma_is_decimal(read):
    assert read("left_joint1\n0,5\n-1,25\n")[:, 0].tolist() == [0.5, -1.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty"),
        ("0.1,0.2\n", "needs a line of joint names.*It begins '0.1,0.2'.*left_joint1"),
        ("left_joint1\n", "no row of targets"),
        ("title\nleft_joint1,left_joint9\n0,0\n", "line 2, names joint 'left_joint9'"),
        ("left_joint1,left_joint2 (deg)\n0,30\n", r"names joint 'left_joint2 \(deg\)'"),
        ("left_joint1,Left_Joint1\n0,0\n", "'left_joint1' twice"),
        ("left_joint1,,left_joint2\n0,7,0\n", "line 2 has '7' in a column with no name"),
        (PLAIN + "\n0.01\n", "line 5 has no value for left_joint1"),
        (PLAIN + "0,01,0,2\n", "line 4 has 4 values.*semicolons"),
        (PLAIN + "#DIV/0!,0\n", "line 4 gives '#DIV/0!' for right_gripper"),
        (PLAIN + "0,nan\n", "line 4 gives 'nan' for left_joint1"),
        (PLAIN + PLAIN, "line 4 gives 'right_gripper'"),
        pytest.param("x" * 200_000, "a line of more than 100,000 characters", id="not a table"),
        pytest.param("left_joint1\n" + "0\n" * (MOST_ROWS + 1), "more than 100,000 rows", id="too long"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_huge_file_is_refused(robot, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(InputError, match="larger than 64 MB"):
        read_actions(tmp_path / "a.csv", robot, robot.home)


def test_times_and_degrees_are_warned_of(read, caplog):
    read(PLAIN)
    assert not caplog.text
    read("t,left_joint1\n0,0\n1,45\n")
    assert "column 't' is not read" in caplog.text
    assert "line 3 gives 45 for left_joint1" in caplog.text
