"""An operation of the API, defined once for routing, checking and the description."""

import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from alsoliked.server.access import Access

Lane = Literal["read", "write", "rebuild", "forget"]
Answer = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    answer: Answer
    """Takes the recommender and the request. Its annotations and docstring are the description."""
    ask: Any
    reply: Any
    access: Access
    lane: Lane
    """Each lane has threads of its own, so a slow one holds up no other."""

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")


class Operations(list[Operation]):
    def on(
        self, methods: str, path: str, access: Access = Access.FULL, lane: Lane = "read"
    ) -> Callable[[Answer], Answer]:
        def add(answer: Answer) -> Answer:
            _, ask, reply = typing.get_type_hints(answer, include_extras=True).values()
            self.extend(
                Operation(method, path, answer, ask, reply, access, lane)
                for method in methods.split()
            )
            return answer

        return add
