import shutil

import pytest
from playwright.sync_api import sync_playwright

from synth_assets.config import make_config
from synth_assets.quality.evaluation import judge
from synth_assets.quality.report import write_report
from synth_assets.quality.sampling import read_sample
from synth_assets.tables.ingest import conform, ingest


@pytest.fixture
def report(tmp_path):
    """Judges one frame against another, and gives the report's path and the verdict."""

    def write(real, synthetic, **keys):
        config = make_config(keys)
        table = ingest(real, config)
        sample = read_sample(conform(synthetic, table.schema), table.schema)
        verdict = judge(table, sample, config)
        write_report(tmp_path / "report.html", table, sample, verdict, config)
        return tmp_path / "report.html", verdict

    return write


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, which must log no error, ask for nothing but itself, and fit its window."""
    pages, events = [], []

    def open_page(path, width=1200):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}))
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events
