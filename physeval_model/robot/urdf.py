"""Reading a URDF: its joints through urchin, and its visuals as meshes."""

import io
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import fast_simplification
import numpy as np
import trimesh
import urchin

from physeval_model.errors import InputError
from physeval_model.geometry.mesh import Mesh
from physeval_model.robot import urdf_checks
from physeval_model.robot.packages import find_file
from physeval_model.robot.urdf_checks import FARTHEST_M, MOST_TRIANGLES

MAX_FACES_PER_VISUAL = 4000
"""Finer meshes are simplified: their triangles are smaller than pixels."""
INTRICATE_SHARE, MAX_INTRICATE_FACES = 1 / 6, 12_000
"""A mesh of very many faces keeps this share of them, up to this many. With fewer, its outline caves in."""
DEFAULT_COLOUR = (0.8, 0.8, 0.8)


def parse_urdf(text: str, source: str, folders: Sequence[Path]) -> urchin.URDF:
    """Only what places and draws links is read, so that faults in the other tags do no harm."""
    try:
        root = ElementTree.fromstring(text.strip())
        if root.tag != "robot":
            raise ValueError(f"its root is <{root.tag}>, not <robot>")
        root[:] = [child for child in root if child.tag in ("link", "joint", "material")]
        for link in root.findall("link"):
            link[:] = link.findall("visual")
        urdf_checks.check_counts(root)
        _inline_materials(root)
        for mesh in root.iter("mesh"):
            mesh.set("filename", str(find_file(mesh.attrib["filename"], folders, "its mesh")))
        urdf_checks.check_mesh_files([Path(mesh.attrib["filename"]) for mesh in root.iter("mesh")])
        stream = io.BytesIO(ElementTree.tostring(root))
        stream.name = source
        with np.errstate(all="ignore"):
            urdf = urchin.URDF.load(stream, lazy_load_meshes=True)
        urdf_checks.check_depth(urdf)
        urdf_checks.check_numbers(urdf)
        return urdf
    except Exception as error:  # urchin reports a bad file by whatever its parser trips over
        raise InputError(f"{source} is not a usable URDF: {error}") from error


def _inline_materials(root: ElementTree.Element) -> None:
    """Give each visual its colour under a name of its own: exporters reuse one name, often "", for many colours."""
    colours = {m.get("name"): colour for m in root.iter("material") if (colour := m.find("color")) is not None}
    root[:] = [child for child in root if child.tag != "material"]
    for index, material in enumerate(root.iter("material")):
        own = material.find("color")
        colour = colours.get(material.get("name")) if own is None else own
        material[:] = [] if colour is None else [colour]
        material.set("name", str(index))


def skeleton(urdf: urchin.URDF) -> bytes:
    """The URDF's links and joints alone, for pytorch_kinematics."""
    root = ElementTree.Element("robot", name="skeleton")
    for link in urdf.links:
        ElementTree.SubElement(root, "link", name=link.name)
    for joint in urdf.joints:
        element = ElementTree.SubElement(root, "joint", name=joint.name, type=joint.joint_type)
        ElementTree.SubElement(element, "parent", link=joint.parent)
        ElementTree.SubElement(element, "child", link=joint.child)
        xyz, rpy = joint.origin[:3, 3], trimesh.transformations.euler_from_matrix(joint.origin)
        ElementTree.SubElement(element, "origin", xyz=" ".join(map(str, xyz)), rpy=" ".join(map(str, rpy)))
        ElementTree.SubElement(element, "axis", xyz=" ".join(map(str, joint.axis)))
    return ElementTree.tostring(root)


def link_meshes(link: urchin.Link, simplified: bool = True) -> tuple[Mesh, ...]:
    """One mesh per visual, in the link's frame."""
    return meshes_by_link([link], simplified)[0]


def meshes_by_link(links: Sequence[urchin.Link], simplified: bool = True) -> tuple[tuple[Mesh, ...], ...]:
    """A file that several links place alike, as two arms of one make do, is read and simplified once."""
    made: dict[object, tuple[np.ndarray, np.ndarray]] = {}

    def mesh(visual: urchin.Visual) -> Mesh:
        file = visual.geometry.mesh
        key = visual if file is None else (file.filename, np.asarray(file.scale, float).tobytes(), *visual.origin.flat)
        if key not in made:
            made[key] = _triangles(visual, simplified)
        colour = getattr(visual.material, "color", None)
        return Mesh.build(*made[key], np.round(255 * np.array(DEFAULT_COLOUR if colour is None else colour)[:3]))

    return tuple(tuple(map(mesh, link.visuals)) for link in links)


def _triangles(visual: urchin.Visual, simplified: bool) -> tuple[np.ndarray, np.ndarray]:
    shape = _shape(visual.geometry).apply_transform(visual.origin)
    vertices, faces = np.asarray(shape.vertices), np.asarray(shape.faces)
    if simplified and len(faces) > MAX_FACES_PER_VISUAL:
        count = max(MAX_FACES_PER_VISUAL, min(int(INTRICATE_SHARE * len(faces)), MAX_INTRICATE_FACES))
        return fast_simplification.simplify(vertices, faces, target_count=count)
    return vertices, faces


def _shape(geometry: urchin.Geometry) -> trimesh.Trimesh:
    if geometry.box is not None:
        return trimesh.creation.box(geometry.box.size)
    if geometry.cylinder is not None:
        return trimesh.creation.cylinder(geometry.cylinder.radius, geometry.cylinder.length, sections=24)
    if geometry.sphere is not None:
        return trimesh.creation.icosphere(subdivisions=2, radius=geometry.sphere.radius)
    path = Path(geometry.mesh.filename)
    try:
        scene = trimesh.load_scene(path)
        # A scene may place one small mesh a million times.
        placed = (scene.geometry[scene.graph[node][1]] for node in scene.graph.nodes_geometry)
        if (count := sum(len(getattr(geometry, "faces", ())) for geometry in placed)) > MOST_TRIANGLES:
            raise InputError(f"it has {count:,} triangles, and the limit is {MOST_TRIANGLES:,}.")
        loaded = (scene.convert_units("meters") if path.suffix.lower() == ".dae" and scene.units else scene).to_mesh()
    except Exception as error:  # each of trimesh's loaders fails in its own way
        raise InputError(f"Cannot read the mesh {path}: {error}") from error
    if len(loaded.faces) == 0 or loaded.vertices.shape[1:] != (3,):
        raise InputError(f"The mesh {path} has no triangles in 3D.")
    if not (np.abs(loaded.vertices[np.isfinite(loaded.vertices)]) <= FARTHEST_M).all():
        raise InputError(f"The mesh {path} is damaged: it has a corner beyond {FARTHEST_M:,.0f}.")
    scale = np.ones(3) if geometry.mesh.scale is None else geometry.mesh.scale
    return trimesh.Trimesh(loaded.vertices, loaded.faces).apply_transform(np.diag([*scale, 1.0]))
