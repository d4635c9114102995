import pytest


@pytest.fixture(params=[True, False], ids=["optimized", "plain"])
def optimize(request):
    return request.param
