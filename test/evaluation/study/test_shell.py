import os
import subprocess
import sys
import time

import psutil

from physeval_model.evaluation.study import keeper
from physeval_model.evaluation.study.shell import Shell


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_command_has_a_terminal_and_its_prompts_are_seen_once(tmp_path):
    command = r"""test -t 0 && printf '\033[1mPress\033[0m Enter:' && read line && echo "got $line" && kill -TERM $$"""
    shell = Shell(command, tmp_path, os.environ)
    wait_until(lambda: shell.has_printed("Press Enter:"))
    shell.type("Press it\n")
    assert shell.how_it_ended() == "died of signal 15 (Terminated). It last printed: Press Enter:got Press it"
    assert not shell.has_printed("Press Enter:")
    shell.stop()


def test_stopping_ends_even_a_daemon_that_has_left_its_parent(tmp_path):
    daemon = f"{sys.executable} -c 'import os, signal as s; s.signal(2, s.SIG_DFL); print(os.getpid(), 0); s.pause()'"
    shell = Shell(f"(setsid {daemon} &); sleep 1000", tmp_path, os.environ)
    wait_until(lambda: shell.has_printed(" 0"))
    shell.stop()
    assert not psutil.pid_exists(int(shell.output.split()[0]))


def test_a_command_that_ignores_ctrl_c_is_killed_once_its_study_is_gone(tmp_path):
    script = f"import runpy; k = runpy.run_path({keeper.__file__!r})['keep']; k.__globals__['GRACE_S'] = 0.1; k()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'["trap \'\' INT; echo $$; exec sleep 1000", "/", {}]\n')
        process.stdin.flush()
        pid = int(process.stdout.readline())
    assert not psutil.pid_exists(pid)
