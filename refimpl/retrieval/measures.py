"""How good a ranking is. A ranking lists items, such as image numbers or names, best first."""

from collections.abc import Hashable, Iterable

Items = Iterable[Hashable]


def average_precision(ranking: Items, relevant: Items) -> float:
    """The mean, over the relevant items, of the precision at each one's rank. From 0 to 1.

    A relevant item that the ranking leaves out counts as 0.

    Examples
    --------
    >>> average_precision(["a", "x", "y", "b"], relevant={"a", "b"})  # (1/1 + 2/4) / 2
    0.75
    """
    ranking, relevant = _checked(ranking, relevant)
    ranks = [rank for rank, item in enumerate(ranking, 1) if item in relevant]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(relevant)


def mean_average_precision(rankings: Iterable[Items], relevant: Iterable[Items]) -> float:
    """MAP: the mean `average_precision` of several queries, given the relevant items of each.

    Examples
    --------
    >>> mean_average_precision([[0, 1], [0, 1]], relevant=[{0}, {1}])
    0.75
    """
    queries = _checked_queries(rankings, relevant)
    return sum(average_precision(*query) for query in queries) / len(queries)


def precision_at_one(rankings: Iterable[Items], relevant: Iterable[Items]) -> float:
    """P@1: the share of queries whose first item is relevant.

    Examples
    --------
    >>> precision_at_one([[0, 1], [0, 1]], relevant=[{0}, {1}])
    0.5
    """
    queries = _checked_queries(rankings, relevant)
    return sum(not wanted.isdisjoint(ranking[:1]) for ranking, wanted in queries) / len(queries)


def _checked(ranking: Items, relevant: Items) -> tuple[list[Hashable], set[Hashable]]:
    ranking, relevant = list(ranking), set(relevant)
    if len(set(ranking)) != len(ranking):
        raise ValueError("a ranking must not list an item twice")
    if not relevant:
        raise ValueError("a query must have at least one relevant item")
    return ranking, relevant


def _checked_queries(
    rankings: Iterable[Items], relevant: Iterable[Items]
) -> list[tuple[list[Hashable], set[Hashable]]]:
    rankings, relevant = list(rankings), list(relevant)
    if len(rankings) != len(relevant) or not rankings:
        raise ValueError(
            f"there are {len(rankings)} rankings and {len(relevant)} sets of relevant items; "
            "give one of each for every query, and at least one query"
        )
    return list(map(_checked, rankings, relevant))
