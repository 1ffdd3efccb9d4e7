"""After the demo's episodes: verdicts and a video, from their bags."""

import json
from collections.abc import Sequence
from pathlib import Path

from physeval_model.evaluation.judge import judge
from physeval_model.imagination.world import ImaginedWorld
from physeval_model.recordings.start import write_png
from physeval_model.recordings.video import Video
from physeval_model.robot.robot import Robot
from physeval_ros.demo_bag import read_recording
from physeval_ros.demo_film import FRAMES_PER_PICTURE, Film
from physeval_ros.demo_inputs import Episode
from physeval_ros.options import Options

MAX_REPLAY_ERROR = 1e-3


def review(episodes: Sequence[Episode], options: Options, robot: Robot, folder: Path) -> None:
    print("\nJudging each episode by its last frames, and drawing the video.\n")
    print(f"{'episode':<9}{'task':<10}{'start':<12}{'aim off':<9}{'frames/s':<10}{'verdict':<9}why", flush=True)
    world = ImaginedWorld(robot, options.model) if options.world == "imagined" else None
    rows, notes = [], []
    with Video(folder / "demo.mp4", robot.profile.rate_hz / FRAMES_PER_PICTURE) as video:
        for number, (episode, bag) in enumerate(zip(episodes, sorted(folder.glob("episode_*")), strict=True)):
            recording = read_recording(bag, robot)
            verdict = judge(robot, episode.task, recording.last_views, recording.joints[-1])
            word, start = "success" if verdict.success else "failure", Path(episode.start.name).name
            print(
                f"{number:<9}{episode.task.name:<9} {start:<11} {f'{episode.aim_error_cm:g} cm':<9}"
                f"{recording.rate_hz:<10.0f}{word:<9}{verdict.reason}",
                flush=True,
            )
            film = Film(robot, recording, episode.start, world)
            for picture in film.pictures(episode.caption, f"{word.capitalize()}. {verdict.reason}"):
                video.add(picture)
            if (frame := film.after_grasp()) is not None:
                write_png(folder / f"grasp_{number:04d}.png", film.picture(frame, episode.caption))
            if film.replay_error > MAX_REPLAY_ERROR:
                notes.append(f"The control images of episode {number} come from a replay that differs from its bag.")
            about = {"bag": bag.name, "task": episode.task.name, "start": start, "aim_error_cm": episode.aim_error_cm}
            rows.append(about | vars(verdict) | {"frames_per_s": round(recording.rate_hz, 1)})
    (folder / "verdicts.json").write_text(json.dumps(rows, indent=1) + "\n")
    print("", *notes, f"Video: {folder / 'demo.mp4'}", f"Bags:  {folder}/episode_*", sep="\n")
