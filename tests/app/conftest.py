import pytest


@pytest.fixture(scope="session")
def started_cluster(tmp_path_factory):
    from tests.cluster import Cluster

    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(started_cluster):
    """A scheduler with two live workers: `.address`, `.client`, `.kill_a_worker()`."""
    started_cluster.fill()
    return started_cluster
