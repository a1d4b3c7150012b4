"""The pause between tries."""


def backoff(failures: int, shortest: float, longest: float) -> float:
    return min(shortest * 2.0 ** min(failures - 1, 16), longest)
