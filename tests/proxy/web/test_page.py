"""The status page in headless Chromium."""

from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from assay_proxy.config.settings import Secret
from assay_proxy.web import history
from tests.proxy.web.farm import HOSTILE, block, finding, port, served, upstream, worker
from tests.support.programs import require
from tests.validator.formats import FORMATS, PASSWORD, pcap, reversed_nonces, segments


class Page:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)"
        return self.driver.execute_script(script, selector)

    def find(self, selector):
        return self.wait(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def wait(self, condition):
        waiting = WebDriverWait(self.driver, 30, 0.05, [StaleElementReferenceException])
        return waiting.until(lambda _: condition())

    def shows(self, selector, text):
        return self.wait(lambda: text in "".join(self.texts(selector)[:1]))


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium")
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--lang=en-US"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def visit(browser, farm):
    def open_page(width=1280, **settings):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get_log("browser")
        browser.get(servers.enter_context(served(farm, **settings)))
        page = Page(browser)
        page.shows("#version", "Assay")
        return page

    with ExitStack() as servers:
        yield open_page
        browser.get("about:blank")


def test_it_shows_the_state_with_findings_on_top(visit, monkeypatch):
    monkeypatch.setattr(history, "TICK_SECONDS", 0.05)
    page = visit()
    assert page.texts("#figures dd") == ["4 GH/s", "2", "90", "10%", "1"]
    assert page.texts("#upstreams .pill") == ["active", "down"]
    assert page.texts("#blocks td")[:2] == ["00" * 4 + "ab" * 28, "rig1"]
    assert page.texts(".finding .fix") == ["Fix Use blakecoin."]
    assert page.find(".finding").location["y"] < page.find("#figures").location["y"]
    page.wait(lambda: len(page.texts(".chart .line")) == 2)
    assert "4 GH/s" in page.texts("#hashrate-chart text")
    assert page.driver.get_log("browser") == []
    fetched = page.driver.execute_script("return performance.getEntriesByType('resource')")
    assert all(entry["name"].startswith(page.driver.current_url) for entry in fetched)


def test_a_name_like_a_script_tag_stays_text(farm, visit):
    farm.roster = [worker(HOSTILE, agent=HOSTILE)]
    farm.state.findings = [finding(HOSTILE, message=HOSTILE, fix=HOSTILE)]
    farm.state.blocks = [block(HOSTILE, detail=HOSTILE)]
    farm.state.ports[0].upstreams = [upstream(HOSTILE, error=HOSTILE)]
    page = visit()
    page.find("#workers .action button").click()
    assert page.texts("body")[0].count(HOSTILE) == 10
    assert page.texts("body script, main img, dialog img") == []
    page.find("#proceed").click()
    page.wait(lambda: farm.orders == [("disconnect", HOSTILE)])
    assert page.driver.title == "Assay"


def test_ten_thousand_workers_are_paged_sorted_and_searched(farm, visit):
    farm.roster = [worker(f"rig{number:05}", hashrate=number) for number in range(10_000)]
    page = visit()
    assert len(page.texts("#workers tbody tr")) == 25
    page.shows("#workers td.name", "rig09999")
    page.find("#next").click()
    page.shows("#workers td.name", "rig09974")
    assert page.texts("#showing") == ["26\N{EN DASH}50 of 10,000"]
    page.find(".sort[value=worker]").click()
    page.shows("#workers td.name", "rig00000")
    page.find("#search").send_keys("RIG0432")
    page.wait(lambda: page.texts("#workers td.name") == [f"rig0432{last}" for last in range(10)])


def test_switching_upstream_asks_for_the_token(farm, visit):
    page = visit(http_token=Secret("sesame"))
    page.find("#upstreams button").click()
    page.find("#token").send_keys("sesam\n")
    page.shows("#refusal", "http_token")
    assert farm.orders == []
    page.find("#token").send_keys("e\n")
    page.shows("#upstreams button", "Restore order")
    assert farm.orders == [("prefer", "main", "backup:3333")]


@pytest.fixture
def another_site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_page_from_another_origin_cannot_act(farm, visit, another_site):
    page = visit()
    target = page.driver.current_url + "api/v1/workers/disconnect"
    page.driver.get(another_site)
    script = "return fetch(arguments[0], {method: 'POST', mode: 'no-cors', body: arguments[1]})"
    page.driver.execute_script(script, target, '{"worker": "rig1"}')
    assert any("403" in entry["message"] for entry in page.driver.get_log("browser"))
    assert farm.orders == []


def test_each_port_is_shown_on_its_own(farm, visit):
    farm.state.ports.append(port("second", hashrate=7e12, ready=False))
    farm.roster.append(worker("asic", port="second"))
    page = visit()
    page.shows("#notices", "Port second has no work")
    Select(page.find("#port")).select_by_value("second")
    page.shows("#figures dd", "7 TH/s")
    assert page.texts("#workers td.name") == ["asic"]


def test_a_farm_that_is_wrong_in_one_way_gets_one_card(farm, visit):
    farm.state.findings = [finding(f"rig{number}") for number in range(500)]
    (title,) = visit().texts(".finding h2")
    assert title.endswith("rig5 and 494 more")


def test_validation_alone(farm, visit):
    farm.state.ports = farm.state.findings = []
    page = visit()
    assert page.texts("#health") == ["All is well"]
    assert not page.find("#mining").is_displayed()


def test_it_fits_a_phone_in_light_and_dark(farm, visit):
    farm.roster.append(worker("bc1q" + "x" * 120, agent="y" * 120))
    driver, backgrounds = visit(width=360).driver, set()
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        backgrounds.add(driver.execute_script("return getComputedStyle(document.body).background"))
        assert driver.execute_script("return document.documentElement.scrollWidth") <= 360
    assert len(backgrounds) == 2


@pytest.mark.parametrize("width", [1280, 375])
def test_a_log_is_pasted_and_a_capture_is_chosen(visit, tmp_path, width):
    talk = reversed_nonces(worker=HOSTILE)
    page = visit(width, http_token=Secret("sesame"))
    page.find("a[href='#explain']").click()
    text = page.find("#explain-text")
    page.driver.execute_script("arguments[0].value = arguments[1]", text, FORMATS["sri"](talk))
    page.find("#explain-button").click()
    page.shows("#explanation", "token")
    page.find("#explain-token input").send_keys("sesame")
    page.find("#explain-button").click()
    page.shows("#explanation .finding", "nonce in the wrong byte order")
    assert page.texts("#explanation .finding h2") == [HOSTILE]
    assert PASSWORD not in "".join(page.texts("#explanation"))
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= width

    (tmp_path / "capture.pcap").write_bytes(pcap(segments(reversed_nonces("captured"))))
    page.find("#explain-file").send_keys(str(tmp_path / "capture.pcap"))
    page.shows("#explanation .finding h2", "captured")
