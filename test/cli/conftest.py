import sys

import pytest

from physeval_model.cli.main import main


@pytest.fixture
def physeval(monkeypatch, capsys):
    """Runs the command in this process, and returns its exit status and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["physeval", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return stop.value.code, printed.err if stop.value.code else printed.out

    return run
