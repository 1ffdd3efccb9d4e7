"""A bag on disk, as both recording and recovery see it. Needs no ROS."""

from pathlib import Path

NOTES_TOPIC = "/episode_notes"
"""The bag's custom data, as JSON. rosbag2 writes custom data last, so without this a killed node's would be lost."""
RECOVERED = "_recovered"
MAGIC = b"\x89MCAP0\r\n"
"""An MCAP file begins and ends with it."""


def is_whole(bag: Path) -> bool:
    """The metadata is written last, in one step. A copy of a bag that was interrupted may have it all the same."""
    return (bag / "metadata.yaml").is_file() and all(map(_has_its_end, bag.glob("*.mcap")))


def _has_its_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(MAGIC), len(MAGIC)))
        return file.read() == MAGIC
