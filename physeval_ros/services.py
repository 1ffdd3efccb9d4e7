"""Services whose requests are heard on the executor's thread, and answered on the one that owns the world."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from physeval_ros.limits import MAX_OPEN_REQUESTS
from physeval_ros.ros_node import Spinner


class Call:
    """A request, whose client waits until it is answered."""

    def __init__(self, kind: Any, request: Any, handle: Callable[["Call"], None], spinner: Spinner) -> None:
        self.kind, self.request, self.handle, self._spinner = kind, request, handle, spinner
        self.response = spinner.promise()

    def answer(self, success: bool, message: str = "", **fields: Any) -> None:
        """Only the first answer counts."""
        if not self.response.done():
            self._spinner.fulfil(self.response, self.kind.Response(success=success, message=message, **fields))


class Services:
    def __init__(self, node: Node, spinner: Spinner) -> None:
        self._node, self._spinner = node, spinner
        self._waiting: SimpleQueue[Call] = SimpleQueue()
        self._open: list[Call] = []
        self._why_closed = ""

    def offer(self, kind: Any, name: str, handle: Callable[[Call], None]) -> None:
        async def on_request(request: Any, _: Any) -> Any:
            if sum(call.kind is kind for call in self._open) >= MAX_OPEN_REQUESTS:
                return kind.Response(message=f"{MAX_OPEN_REQUESTS} requests are unanswered, which is the limit.")
            self._open.append(call := Call(kind, request, handle, self._spinner))
            self._waiting.put(call)
            response = kind.Response(message=self._why_closed) if self._why_closed else await call.response
            self._open.remove(call)
            return response

        self._node.create_service(kind, name, on_request, callback_group=ReentrantCallbackGroup())

    @property
    def has_waiting(self) -> bool:
        return not self._waiting.empty()

    def next(self, timeout_s: float) -> Call | None:
        try:
            return self._waiting.get(timeout=timeout_s)
        except Empty:
            return None

    def close(self, why: str) -> None:
        """Refuse what is unanswered, and what comes later, so that no client waits for a node that has gone."""
        self._why_closed = why
        for call in list(self._open):
            call.answer(False, why)
