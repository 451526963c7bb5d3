"""Shrinks a history that fails to a short one that fails in the same way."""
from collections.abc import Callable, Iterable
from dataclasses import replace

from history import Call, History, Step

# Plays histories, and returns the first that fails as the original did, cut at that fault.
FirstFailing = Callable[[Iterable[History]], History | None]


def endings(history: History) -> Iterable[History]:
    """The cause is mostly recent, and a short history is quick to play."""
    for power in range((len(history.steps) - 1).bit_length()):
        yield replace(history, steps=history.steps[-2**power:])


def without_steps(history: History, size: int) -> Iterable[History]:
    """The last step is the one that fails, so it stays."""
    *steps, last = history.steps
    for start in range(0, len(steps), size):
        yield replace(history, steps=(*steps[:start], *steps[start + size:], last))


def with_plainer_calls(history: History) -> Iterable[History]:
    calls = [step for step in history.steps if isinstance(step, Call)]

    def edited(edit: Callable[[Call], Step]) -> History:
        return replace(history, steps=tuple(edit(step) if isinstance(step, Call) else step for step in history.steps))

    for trait in sorted({trait for call in calls for trait in call.traits}):
        yield edited(lambda call: replace(call, traits=tuple(other for other in call.traits if other != trait)))
    for way in sorted({call.way for call in calls} - {"ssh"}):
        yield edited(lambda call: replace(call, way="ssh") if call.way == way else call)


def shrink(history: History, first_failing: FirstFailing) -> History:
    history = first_failing(endings(history)) or history
    size = len(history.steps) // 2
    while size > 0:
        if shorter := first_failing(without_steps(history, size)):
            history, size = shorter, min(size, len(shorter.steps) // 2)
        else:
            size //= 2
    while plainer := first_failing(with_plainer_calls(history)):
        history = plainer
    return history
