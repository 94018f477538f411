import pytest

from nets.modules.scatter import use_backend


@pytest.fixture(params=["torch", "torch_scatter"])
def scatter_backend(request):
    pytest.importorskip(request.param)
    use_backend(request.param)
    yield
    use_backend("torch")
