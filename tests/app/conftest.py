import browser
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=browser.PATIENCE)


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running
