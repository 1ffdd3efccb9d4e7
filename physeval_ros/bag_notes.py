"""What every bag of a run says about the robot and the model, so that it stands without the files it was made from."""

import json

from physeval_model.evaluation.study.identity import path_digest
from physeval_model.robot.robot import Robot
from physeval_ros.options import Options


def episode_notes(robot: Robot, options: Options) -> dict[str, str]:
    """Call it once, when the model has been loaded: training may replace the checkpoint later."""
    calibration = {
        name: {
            "link": robot.link_names[mounted.link],
            "T_link_optical": mounted.T_link_optical.tolist(),
            "width": mounted.camera.width,
            "height": mounted.camera.height,
            **dict(zip(("fx", "fy", "cx", "cy"), map(float, robot.lenses[name].raw.intrinsics), strict=True)),
            **({"distortion_model": lens.model, "d": lens.coefficients} if (lens := mounted.lens) else {}),
        }
        for name, mounted in robot.cameras.items()
    }
    profile = robot.profile.model_dump(mode="json") | {"wire": robot.profile.wire.model_dump(mode="json")}
    notes = {"calibration": json.dumps(calibration), "profile_json": json.dumps(profile)}
    if options.world == "imagined":
        from physeval_model.imagination.checkpoint import model_path

        notes["model_sha256"] = path_digest(model_path(options.model))
        if options.sampling_steps:
            notes["sampling_steps"] = str(options.sampling_steps)
    return notes
