"""The async version of each function and method, named with an `a` as in Django."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async

from alsoliked.django.conf import conf
from alsoliked.django.reasons import Recommendation

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def asynchronous(
    function: Callable[Arguments, Answer],
) -> Callable[Arguments, Coroutine[Any, Any, Answer]]:
    """The same call for an async view. Reasons are loaded now, since they cannot be later."""

    def complete(*arguments: Arguments.args, **named: Arguments.kwargs) -> Answer:
        answer = function(*arguments, **named)
        for objects in answer.values() if isinstance(answer, dict) else [answer]:
            if isinstance(objects, list) and objects:
                first = getattr(objects[0], "__dict__", {}).get(conf().attribute)
                if isinstance(first, Recommendation):
                    _ = first.because
        return answer

    @wraps(function)
    async def call(*arguments: Arguments.args, **named: Arguments.kwargs) -> Answer:
        return await sync_to_async(complete)(*arguments, **named)

    call.__name__ = f"a{function.__name__}"
    return call
