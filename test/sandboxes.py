"""Hosts and disks of a test's own: Linux namespaces that reach nothing else."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--net", "--mount"]
# Fast DDS would otherwise pass messages through shared memory, and not across the network.
BOOT = "ip link set lo up && mount -t tmpfs shm /dev/shm"


class Host:
    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", f"--target={pid}", "--user", "--net", "--mount", "--preserve-credentials", "--wd=."]

    def run(self, script, *arguments):
        subprocess.run([*self.enter, "sh", "-ec", script, "sh", *arguments], check=True)

    def disk(self, folder, size):
        """A file system of that size, by the path at which this process finds it."""
        self.run('mount -t tmpfs -o "size=$1" disk "$2"', size, folder)
        return Path(f"/proc/{self.pid}/root{folder}")


@contextmanager
def host(beside=None):
    """A host with only loopback. One made `beside` another can be joined to it."""
    command = [*beside.enter, *UNSHARE] if beside else [*UNSHARE, "--map-root-user"]
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("Namespaces need unshare, nsenter and ip.")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "sh", "-c", f"{BOOT} && echo up && exec cat"], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("This machine lets no test make namespaces.")
        yield Host(holder.pid)


@contextmanager
def two_hosts():
    """A desk and a robot, and a function that plugs in the cable between them."""
    with ExitStack() as stack:
        desk = stack.enter_context(host())
        robot = stack.enter_context(host(beside=desk))
        desk.run(f"ip link add cable type veth peer name cable netns {robot.pid}")
        up = "ip address add 192.0.2.{}/24 dev cable; ip link set cable up"
        robot.run(up.format(2))

        def plug_in():
            desk.run(up.format(1))
            # The kernel may take a second to report the carrier.
            for end in desk, robot:
                end.run("until ip link show cable | grep -q 'state UP'; do sleep 0.05; done")

        yield desk, robot, plug_in
