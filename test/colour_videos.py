"""Recordings of a robot that waves over a speckled table, drawn quickly and with nothing like the URDF's colours."""

from dataclasses import replace

import cv2
import numpy as np

from physeval_model.geometry.drawing import STUDIO, Canvas, Layer
from physeval_model.geometry.mesh import Mesh
from physeval_model.recordings.episode import Episode, EpisodeInfo, write_episode
from physeval_model.recordings.footage import FootageWriter, Frame

STAMPS_S = np.arange(91) / 30
SWINGS = {"1": 0.45, "2": 0.4, "3": 0.35, "4": 0.4, "5": 0.35, "6": 0.6}
LEANS = {"2": 0.6, "3": -0.35, "5": 0.05}


def waving(robot, rng, swings=SWINGS):
    """Three seconds of joints. `swings` is keyed by the last character of a joint's name."""
    size, lean = (np.array([table.get(name[-1], 0) for name in robot.joint_names]) for table in (swings, LEANS))
    phases = rng.uniform(1.0, 1.8, len(size)) * STAMPS_S[:, None] + rng.uniform(0, 7, len(size))
    return robot.home + lean + size * np.sin(phases)


def record(robot, folder, courses, mounts, delay_s=0.0, offsets=0.0):
    """An episode for each course of joints, filmed at 10 Hz. The true joints are the recorded ones plus `offsets`."""
    rng = np.random.default_rng(0)
    paints = rng.choice([30, 110, 240], (len(robot.meshes), 1, 1, 1)) + rng.integers(
        15, size=(len(robot.meshes), 1, 1, 3)
    )
    painted = [
        [replace(m, texture=np.uint8(paint)) for m in link] for link, paint in zip(robot.meshes, paints, strict=True)
    ]
    speckles = cv2.resize(rng.normal(175, 22, (200, 200, 1)).clip(0, 255), (800, 800), interpolation=cv2.INTER_CUBIC)
    square, faces = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), np.array([[0, 1, 2], [0, 2, 3]])
    texture = speckles.clip(0, 255)[..., None] * (0.8, 0.9, 1)
    table = Mesh.build(np.insert(2.4 * square - (0.8, 1.2), 2, 0, axis=1), faces, texture, 799 * square[faces])
    layer, paths = Layer([[*painted[0], table], *painted[1:]]), []
    for joints in courses:
        paths.append(folder / f"{len(list(folder.glob('*.episode')))}.episode")
        info = EpisodeInfo(profile="dual_arm", start="none", joint_names=robot.joint_names, footage=paths[-1].stem)
        episode = Episode(info, STAMPS_S, joints[1:], joints)
        with FootageWriter(folder / info.footage) as footage:
            for stamp_s in STAMPS_S[::3]:
                Ts_world_link = robot.link_poses(episode.joints_at(stamp_s - delay_s) + offsets)
                for name, mount in mounts.items():
                    canvas = Canvas.blank(mount.camera, mount.pose(Ts_world_link))
                    canvas.draw(layer, Ts_world_link, STUDIO)
                    footage.add(name, Frame(stamp_s, mount.distorted(canvas.view()).rgb, None))
        write_episode(episode, paths[-1])
    return paths
