import pytest
from selenium import webdriver

from tests.proxy.web.farm import Farm, client_of
from tests.support.programs import require


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium")
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--lang=en-US"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver"))) as driver:
        yield driver


@pytest.fixture(autouse=True)
def own_data_dir(monkeypatch, tmp_path):
    """A server that stops leaves there the shares that it has validated."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def farm():
    return Farm()


@pytest.fixture
async def client(farm):
    async with client_of(farm) as session:
        yield session
