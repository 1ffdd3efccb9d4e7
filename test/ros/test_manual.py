import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_is_made_from_the_options_and_every_definition():
    script = runpy.run_path(str(ROOT / "scripts/ros_manual.py"))
    page = script["PAGE"].read_text()
    assert page == script["current"](page), "Run `python scripts/ros_manual.py`."
    definitions = [path for kind in ("msg", "srv") for path in ROOT.glob(f"physeval_msgs/{kind}/*.{kind}")]
    sources = {ROOT / block[2] for block in script["MADE"].finditer(page)}
    assert sources == {ROOT / "physeval_ros/options.py", *definitions}
