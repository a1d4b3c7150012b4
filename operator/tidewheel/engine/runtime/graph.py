"""Searches of a directed graph, given as a function from a vertex to its neighbours."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reachable(starts: Iterable[Vertex], neighbours: Callable[[Vertex], Iterable[Vertex]]) -> dict[Vertex, int]:
    """The starts and all that they lead to, each with its distance, nearest first."""
    found = dict.fromkeys(starts, 0)
    pending = deque(found)
    while pending:
        vertex = pending.popleft()
        for further in neighbours(vertex):
            if further not in found:
                found[further] = found[vertex] + 1
                pending.append(further)
    return found


def strong_components(
    roots: Iterable[Vertex], neighbours: Callable[[Vertex], Iterator[Vertex]]
) -> Iterator[tuple[Vertex, ...]]:
    """Tarjan's algorithm, without recursion since chains can be long. A component follows those that it leads to."""
    index: dict[Vertex, int] = {}
    low: dict[Vertex, int] = {}  # of those that are in no component yet, in the order of their visit
    for root in roots:
        if root in index:
            continue
        index[root] = low[root] = len(index)
        path = [(root, neighbours(root))]
        while path:
            vertex, rest = path[-1]
            neighbour = next(rest, None)
            if neighbour is None:
                path.pop()
                if path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])
                if low[vertex] == index[vertex]:
                    members = [low.popitem()[0]]
                    while members[-1] is not vertex:
                        members.append(low.popitem()[0])
                    yield tuple(members)
            elif neighbour not in index:
                index[neighbour] = low[neighbour] = len(index)
                path.append((neighbour, neighbours(neighbour)))
            elif neighbour in low:
                low[vertex] = min(low[vertex], index[neighbour])
