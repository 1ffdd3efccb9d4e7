"""Gives each reader what is past its limit, with little memory and CPU time. Prints what each said, as JSON."""

import json
import resource
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import psutil
import trimesh
import xlsxwriter

from physeval_model.errors import InputError
from physeval_model.evaluation.study.file import StudyFile
from physeval_model.evaluation.tables import read_labels
from physeval_model.recordings.start import read_start
from physeval_model.robot.camera_info import read_lens
from physeval_model.robot.description import read_description
from physeval_model.robot.profile import read_profile
from physeval_model.robot.urdf import link_meshes
from physeval_model.world import World
from physeval_model.yaml_files import read_yaml

SPARE_BYTES, SPARE_CPU_S = 600 * 2**20, 60
FOLDER = Path(sys.argv[1])
HEADER = "task,policy,start,success"
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="${%s}"/></robot>'


class Still(World):
    joint_names, stride = ("a",), 1

    def _reset(self, starts, seeds):
        return []

    def _advance(self, targets):
        return {0: []}


def saved(name, content):
    (FOLDER / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return FOLDER / name


def sparse(name, megabytes):
    with (FOLDER / name).open("wb") as file:
        file.truncate(megabytes * 2**20)
    return FOLDER / name


def study(text):
    read_yaml(saved("study.yaml", text), StudyFile)


def doubled(first, form):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.replace('*', f'*a{n}')}\n" for n in range(40))


def urdf(text):
    return [link_meshes(link) for link in read_description(saved("r.urdf", text), FOLDER, {}, []).parse().links]


def meshes(path, count=1):
    visual = f'<visual><geometry><mesh filename="{path}"/></geometry></visual>'
    urdf(f'<robot name="r"><link name="a">{visual * count}</link></robot>')


def chain(joints):
    form = '<link name="{1}"/><joint name="{1}" type="fixed"><parent link="{0}"/><child link="{1}"/></joint>'
    urdf(f'<robot name="r"><link name="0"/>{"".join(form.format(n, n + 1) for n in range(joints))}</robot>')


def entities():
    doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    urdf(f'<!DOCTYPE robot [<!ENTITY e0 "{"a" * 1000}">{doubling}]><robot name="r">&e40;</robot>')


def instances():
    scene = trimesh.Scene({"ball": trimesh.creation.icosphere(5)})
    for number in range(200):
        scene.graph.update(f"copy_{number}", geometry="ball")
    meshes(saved("balls.glb", scene.export(file_type="glb")))


def stray_cell():
    with xlsxwriter.Workbook(FOLDER / "labels.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, HEADER.split(","))
        sheet.write(1_000_000, 90, "stray")
    read_labels(FOLDER / "labels.xlsx")


def picture(side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    saved("head.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99))) + chunk(b"IEND"))
    read_start(saved("joints.yaml", "a: 0").parent)


def long_chunk():
    (world := Still()).reset([None], [0])
    world.step([np.broadcast_to(0.0, (10**10, 1))])


CASES = {
    "yaml size": lambda: read_profile(sparse("profile.yaml", 2000)),
    "yaml aliases": lambda: study(doubled("[0]", "[*, *]")),
    "yaml merges": lambda: study(doubled("{a: 0}", "{<<: [*, *]}")),
    "yaml text": lambda: study(doubled("a" * 20_000, "[*, *]")),
    "yaml depth": lambda: study("- " * 100_000),
    "episodes": lambda: study("{tasks: [place], policies: [a], starts: 1000000, repeats: 10000}"),
    "rate": lambda: read_profile(saved("profile.yaml", "{extends: dual_arm, rate_hz: 1e9}")),
    "camera": lambda: read_lens(saved("camera.yaml", "{width: 100000, height: 9, k: [1, 0, 0, 0, 1, 0, 0, 0, 1]}")),
    "picture": lambda: picture(5000),
    "huge picture": lambda: picture(30_000),
    "table size": lambda: read_labels(sparse("labels.csv", 2000)),
    "table lines": lambda: read_labels(saved("labels.csv", HEADER + "\n" * 10**7)),
    "table line": lambda: read_labels(saved("labels.csv", HEADER + ",(" * 10**6)),
    "table columns": lambda: read_labels(saved("labels.csv", HEADER + ",a" * 40_000)),
    "workbook": stray_cell,
    "urdf size": lambda: read_description(sparse("r.urdf", 2000), FOLDER, {}, []),
    "urdf entities": entities,
    "links": lambda: urdf("<robot>" + "<link/>" * 10_000 + "</robot>"),
    "chain": lambda: chain(101),
    "xacro memory": lambda: urdf(XACRO % "'a' * 2**33"),
    "xacro size": lambda: urdf(XACRO % "'a' * 5 * 2**20"),
    "mesh size": lambda: meshes(sparse("a.stl", 2000)),
    "meshes": lambda: meshes(sparse("a.stl", 90), 1000),
    "triangles": instances,
    "chunk": long_chunk,
}

process, said = psutil.Process(), {}
resource.setrlimit(resource.RLIMIT_AS, (process.memory_info().vms + SPARE_BYTES,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times()[:2])) + SPARE_CPU_S,) * 2)
for name, case in CASES.items():
    try:
        case()
        said[name] = "Taken."
    except InputError as error:
        said[name] = str(error)
print(json.dumps(said))
