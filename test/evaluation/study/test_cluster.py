import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
from physeval_model.cli.main import build_app

small = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100 * 2**20}
cluster = Cluster(initialize_head=True, head_node_args={**small, "include_dashboard": False})
try:
    cluster.add_node(**small)
    build_app()([*sys.argv[1:], "--ray", cluster.address])
finally:
    cluster.shutdown()
"""
# A network of its own, with nothing but loopback.
CONFINED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_two_nodes_give_the_episodes_of_one_local_worker(lab, crowded):
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed.")
    if not shutil.which("unshare") or subprocess.run([*CONFINED, "true"]).returncode:
        pytest.skip("Ray cannot be confined to a network namespace here.")
    # Without this file a head node asks cloud metadata addresses where it is, even with usage statistics off.
    (lab.folder / "ray_bootstrap_config.yaml").write_text("{}")
    # The first node waits for the second, or it might do all the work before that is up.
    (lab.folder / "meet").touch()
    lab.write(repeats=1, timeout_s=400)
    # Short, for Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        environment = {
            **os.environ,
            "HOME": str(lab.folder),
            "RAY_TMPDIR": scratch,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        command = [sys.executable, "-c", TWO_NODES, "evaluate", lab.study, "--out", lab.out, "--no-video", "--json"]
        run = subprocess.run([*CONFINED, *command], env=environment, stdout=subprocess.PIPE, timeout=500, check=True)
    assert json.loads(run.stdout)["episodes"] == 6
    assert len(set((lab.folder / "begun.txt").read_text().split())) == 2
    for policy in lab.content["policies"]:
        assert lab.episodes(policy) == {key: own for key, own in crowded.episodes(policy).items() if key[1] == 0}
