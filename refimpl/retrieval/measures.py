"""How good a ranking is. A ranking lists items, such as image numbers or names, best first."""

from collections.abc import Iterable

from refimpl._common.retrieval import Items, checked_ranking, checked_rankings


def average_precision(ranking: Items, relevant: Items) -> float:
    """The mean, over the relevant items, of the precision at each one's rank.

    AP = (1 / |relevant|) x the sum over j of j / (the rank of the j-th relevant item found)

    Parameters
    ----------
    ranking : items, best first
    relevant : items
        At least one. One that the ranking leaves out counts as 0.

    Returns
    -------
    float, from 0 to 1

    Examples
    --------
    >>> average_precision(["a", "x", "y", "b"], relevant={"a", "b"})  # (1/1 + 2/4) / 2
    0.75
    """
    ranking, relevant = checked_ranking(ranking, relevant)
    ranks = [rank for rank, item in enumerate(ranking, 1) if item in relevant]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(relevant)


def mean_average_precision(rankings: Iterable[Items], relevant: Iterable[Items]) -> float:
    """MAP: the mean `average_precision` of several queries, given the relevant items of each.

    Parameters
    ----------
    rankings : a ranking for each query
    relevant : the relevant items of each query

    Returns
    -------
    float, from 0 to 1

    Examples
    --------
    >>> mean_average_precision([[0, 1], [0, 1]], relevant=[{0}, {1}])
    0.75
    """
    queries = checked_rankings(rankings, relevant)
    return sum(average_precision(*query) for query in queries) / len(queries)


def precision_at_one(rankings: Iterable[Items], relevant: Iterable[Items]) -> float:
    """P@1: the share of queries whose first item is relevant.

    Parameters
    ----------
    rankings : a ranking for each query
    relevant : the relevant items of each query

    Returns
    -------
    float, from 0 to 1

    Examples
    --------
    >>> precision_at_one([[0, 1], [0, 1]], relevant=[{0}, {1}])
    0.5
    """
    queries = checked_rankings(rankings, relevant)
    return sum(not wanted.isdisjoint(ranking[:1]) for ranking, wanted in queries) / len(queries)
