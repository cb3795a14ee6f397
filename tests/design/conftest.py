from tests.cluster_support import cluster  # noqa: F401
