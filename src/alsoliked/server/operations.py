"""An operation of the API, defined once for routing, checking and the description."""

import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from alsoliked.server.access import Access
from alsoliked.server.pools import PoolName

Answer = TypeVar("Answer", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    answer: Callable[..., Any]
    """Takes the recommender, the request and, on a route for browsers, the `Visitor`.

    Its annotations and docstring are the description.
    """
    request: Any
    reply: Any
    access: Access
    pool: PoolName
    example: Any
    """A request, where the usual values of its required fields would not make a good one."""

    @cached_property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")


class Operations(list[Operation]):
    def on(
        self,
        methods: str,
        path: str,
        access: Access = Access.FULL,
        pool: PoolName = "read",
        example: Any = None,
    ) -> Callable[[Answer], Answer]:
        def add(answer: Answer) -> Answer:
            _, request, *_, reply = typing.get_type_hints(answer, include_extras=True).values()
            self.extend(
                Operation(method, path, answer, request, reply, access, pool, example)
                for method in methods.split()
            )
            return answer

        return add
