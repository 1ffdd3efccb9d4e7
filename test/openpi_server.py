"""A server that speaks openpi's protocol: `openpi_server.py PORT CHECKPOINT`. Tests copy it beside their study.

The checkpoint is a text file that says what it does. Each event is a line of events.jsonl.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from openpi_client import msgpack_numpy
from websockets.sync.server import serve


def serving(answer, port=0):
    def handle(connection):
        connection.send(msgpack_numpy.packb({}))
        for message in connection:
            reply = answer(msgpack_numpy.unpackb(message))
            connection.send(reply if isinstance(reply, str) else msgpack_numpy.packb(reply))

    return serve(handle, "127.0.0.1", port, compression=None, max_size=None)


def note(event, **details):
    with open("events.jsonl", "a") as file:
        print(json.dumps({"event": event, "checkpoint": checkpoint.name, "pid": os.getpid(), **details}), file=file)


def sway(request):
    note("infer", prompt=request["prompt"], joint=request["state"][0])
    if weights == "dies" and not Path("died").exists():
        Path("died").touch()
        os._exit(1)
    actions = np.tile(request["state"], (50, 1))
    actions[:, 0] += 0.002 * np.arange(1, 51)
    return {"actions": actions}


if __name__ == "__main__":
    checkpoint = Path(sys.argv[2])
    if (weights := checkpoint.read_text()) == "corrupt":
        sys.exit("The checkpoint is corrupt.")
    note("start", preallocates=os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
    try:
        serving(sway, int(sys.argv[1])).serve_forever()
    except KeyboardInterrupt:
        note("stop")
