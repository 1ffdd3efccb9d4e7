"""The three photographs of a real xArm7, as a profile and starts."""

import json
import shutil

import cv2
import yaml


class Stills:
    def __init__(self, test_data, folder):
        self._stills, self._folder = test_data / "xarm7_stills", folder
        self._poses = json.loads((self._stills / "poses.json").read_text())
        camera = {
            "link": "link_base",
            "T_link_optical": self._poses["T_base_camera_optical"],
            "camera_info": str(self._stills / "camera_info.yaml"),
        }
        urdf = test_data / "robots/xarm_description/urdf/xarm7.urdf"
        self.profile = folder / "profile.yaml"
        self.profile.write_text(yaml.safe_dump({"urdf": str(urdf), "cameras": {"head": camera}}))

    def start(self, index):
        start = self._folder / f"start_{index}"
        start.mkdir(exist_ok=True)
        (start / "joints.yaml").write_text(yaml.safe_dump(self.joints(index)))
        shutil.copyfile(self._stills / f"rgb_{index}.png", start / "head.png")
        shutil.copyfile(self._stills / f"depth_mm_{index}.png", start / "head.depth.png")
        return start

    def joints(self, index):
        return self._poses["joint_positions"][str(index)]

    def rgb(self, index):
        return cv2.imread(str(self._stills / f"rgb_{index}.png"), cv2.IMREAD_COLOR_RGB)

    def depth_mm(self, index):
        return cv2.imread(str(self._stills / f"depth_mm_{index}.png"), cv2.IMREAD_UNCHANGED)

    def mask(self, index):
        return cv2.imread(str(self._stills / f"robot_mask_{index}.png"), cv2.IMREAD_GRAYSCALE) > 127


def iou(a, b):
    return (a & b).sum() / (a | b).sum()
