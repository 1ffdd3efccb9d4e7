"""A robot's description as plain URDF text, from a URDF or xacro, in a file or given as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import urchin

from physeval_model.errors import InputError
from physeval_model.robot.packages import find_file
from physeval_model.robot.profile import Profile, names_a_package
from physeval_model.robot.urdf import parse_urdf
from physeval_model.robot.xacro_process import expand
from physeval_model.user_folder import expanded
from physeval_model.yaml_files import read_text

MOST_URDF_BYTES = 4 * 2**20
GIVEN = "robot_description"


@dataclass(frozen=True)
class Description:
    text: str
    source: str
    folders: Sequence[Path]
    """Where its meshes and packages are sought."""

    def parse(self) -> urchin.URDF:
        return parse_urdf(self.text, self.source, self.folders)


def profile_description(profile: Profile, path: Path, given: str | None = None) -> Description:
    """`given` is text or a file's name, and wins over the profile's file."""
    folders, file = [path.parent, Path.cwd()], profile.urdf
    beside = [(path.parent / file).resolve().parent] if file and not names_a_package(file) else []
    if given and "<" not in given:
        return read_description(Path(given.strip()), Path.cwd(), profile.xacro_arguments, [*folders, *beside])
    if given:
        return _plain(given, GIVEN, profile.xacro_arguments, [*beside, *folders])
    if file is None:
        raise InputError(f"{path} has no `urdf`, and no {GIVEN} was given.")
    return read_description(file, path.parent, profile.xacro_arguments, folders)


def read_description(
    file: Path, folder: Path, xacro_arguments: Mapping[str, object], folders: Sequence[Path]
) -> Description:
    """`file` is relative to `folder`, or begins with `package://`."""
    if names_a_package(file):
        file = find_file("package://" + "/".join(file.parts[1:]), folders, "The URDF")
    file = folder / expanded(file)
    text = read_text(file, MOST_URDF_BYTES).replace("\r\n", "\n")
    return _plain(text, str(file), xacro_arguments, [file.resolve().parent, *folders])


def from_topic(text: str, profile: Profile) -> str:
    """Anyone in the ROS domain may publish the text, so it must neither name a file nor run unasked."""
    if "<" not in text:
        raise InputError(f"The message on {GIVEN} is neither URDF nor xacro.")
    if is_xacro(text) and not profile.wire.trust_xacro:
        raise InputError(
            f"The message on {GIVEN} is xacro, whose Python would run here. Publish it expanded, or if you trust "
            "every machine in this ROS domain, set `trust_xacro: true` in the profile's wire."
        )
    return text


def is_xacro(text: str) -> bool:
    """An expanded file often keeps xacro's namespace, and `$(find …)` among a simulator's tags."""
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError:
        return False
    read = [element for part in root if part.tag in ("link", "joint") for element in part.iter()]
    return any("xacro" in element.tag for element in root.iter()) or any(
        "${" in value or "$(" in value for element in read for value in element.attrib.values()
    )


def _plain(text: str, source: str, xacro_arguments: Mapping[str, object], folders: Sequence[Path]) -> Description:
    if len(text) <= MOST_URDF_BYTES and is_xacro(text):
        try:
            text = expand(text.strip(), folders[0] / Path(source).name, xacro_arguments, folders)
        except InputError as error:
            raise InputError(f"{source} is not a usable xacro file: {error}.") from error
    if len(text) > MOST_URDF_BYTES:
        raise InputError(f"{source} gives a URDF of more than {MOST_URDF_BYTES / 2**20:g} MB, which is the limit.")
    return Description(text, source, folders)
