import pytest

from assay_kernels import cache, cpu_device, instruction_sets, opencl_devices
from tests.support.programs import missing


@pytest.fixture(autouse=True, scope="package")
def private_cache(tmp_path_factory):
    """Times taken while tests compete for the machine must not reach the user's cache."""
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "directory", lambda: directory)
        yield


@pytest.fixture(scope="session")
def opencl():
    """The first OpenCL device, which is a GPU if there is one."""
    return next(iter(opencl_devices()), None) or missing("there is no OpenCL device")


@pytest.fixture(scope="session", params=[*instruction_sets(), "opencl"])
def device(request):
    if request.param == "opencl":
        return request.getfixturevalue("opencl")
    return cpu_device(request.param)
