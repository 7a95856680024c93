import pytest


@pytest.fixture(autouse=True, scope="module")
def _private_cache(tmp_path_factory):
    """Every test compiles for itself, and none writes to the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HVF_KERNEL_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield
