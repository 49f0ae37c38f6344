"""The pytest plugin, which installing the package turns on."""

from collections.abc import Iterator

import pytest

from .sandbox import Sandbox


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "paidup(catalog, notify_url, command): how to start the test's paidup_sandbox")


@pytest.fixture
def paidup_sandbox(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """A sandbox of the test's own. The mark paidup gives Sandbox's arguments."""
    mark = request.node.get_closest_marker("paidup")
    with Sandbox(**(mark.kwargs if mark else {})) as sandbox:
        yield sandbox
