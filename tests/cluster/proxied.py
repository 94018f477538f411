"""Fixtures for a bucket behind a proxy that counts its requests and can spoil them."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest

from tests.cluster.bucket_proxy import bucket_proxy
from tests.cluster.buckets import start_gcs, start_s3
from tests.cluster.servers import Cluster


@pytest.fixture(scope="module")
def servers(tmp_path_factory, only_loopback):
    """A function from a scheme to its server, which starts when it is first asked for."""
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        closing(Cluster(tmp_path_factory.mktemp("servers"))) as cluster,
    ):
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield cache(lambda scheme: {"s3": start_s3, "gs": start_gcs}[scheme](cluster))


@pytest.fixture
def proxied(servers, tmp_path, monkeypatch):
    """A function from a scheme to a `proxy`, and a `uri` through it in this test's own folder."""
    monkeypatch.setenv("BASSLINE_CACHE", str(tmp_path / "cache"))
    with ExitStack() as stack:

        def bucket(scheme):
            proxy = stack.enter_context(bucket_proxy(servers(scheme).port))
            uri = replace(servers(scheme), port=proxy.server_port).uri
            return SimpleNamespace(
                proxy=proxy, scheme=scheme, uri=lambda name="runs": uri(f"{tmp_path.name}/{name}")
            )

        yield bucket


@pytest.fixture(params=["s3", "gs"])
def bucket(request, proxied):
    return proxied(request.param)


@pytest.fixture
def s3(proxied):
    return proxied("s3")
