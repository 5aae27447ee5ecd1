import browser
import numpy as np
import pytest
import samples
import scenes
from playwright.sync_api import expect

import mpp
from mpp.figures import report

NAME = '<img src=x onerror=alert(1)> $cards & "co".tif'


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plate")
    six = samples.tiff(folder / NAME, scenes.discs())
    results = [
        samples.result_of(
            samples.discs_at(scenes.SIX),
            six,
            reading={"pixel_size": "0.5um"},
            columns={"</script><b>": np.arange(6)},
        ),
        samples.result_of([]),
        samples.result_of(samples.discs_at([(150, 100), (165, 100)]), merge_gap=1.0),
    ]
    mpp.show(results, folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def chromium():
    with browser.blank_page() as page:
        page.troubles = []
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda trouble: page.troubles.append(trouble))
        page.on("request", lambda r: r.url.startswith("http") and page.troubles.append(r))
        yield page


@pytest.fixture
def page(chromium, written):
    chromium.goto(written.as_uri())
    chromium.locator("#cards").scroll_into_view_if_needed()
    expect(chromium.locator("nav")).to_have_count(3, timeout=30_000)
    yield chromium
    assert not chromium.troubles


def point(page, card, x, y, zoom=1):
    """At a pixel of a 300 x 200 image that is zoomed about its middle."""
    canvas = page.locator("canvas").nth(card)
    box = canvas.bounding_box()
    scale = zoom * box["width"] / 300
    x, y = box["width"] / 2 + scale * (x - 149.5), box["height"] / 2 + scale * (y - 99.5)
    canvas.hover(position={"x": x, "y": y})


def test_the_summary_and_charts_cover_the_batch(page):
    expect(page.locator("h1")).to_have_text("7 objects in 3 images")
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["6", "0", "1"])
    assert page.get_by_alt_text("Sizes of 6 objects").evaluate("image => image.naturalWidth") > 0
    page.get_by_text("count", exact=True).click()
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["0", "1", "6"])


def test_pointing_shows_the_numbers_of_that_object(page):
    point(page, 0, 245, 150)
    expect(page.locator("#facts")).to_contain_text("x (px): 240\ny (px): 155\ndiameter (µm): 10\n")
    point(page, 0, 249, 164)
    expect(page.locator("#facts")).to_be_hidden()
    point(page, 2, 172, 100)
    expect(page.locator("#facts")).to_contain_text("shape: footprint")


def test_outlines_and_picture_follow_the_zoom(page):
    page.get_by_role("button", name="+").first.click()
    point(page, 0, 140, 140, zoom=2)
    expect(page.locator("#facts")).to_contain_text("x (px): 140\n")
    grey = page.locator("canvas").first.evaluate("""async canvas => {
        await new Promise(requestAnimationFrame);
        const scale = canvas.width / 150, pen = canvas.getContext("2d");
        const x = canvas.width / 2 - 9.5 * scale, y = canvas.height / 2 + 40.5 * scale;
        return pen.getImageData(x, y, 1, 1).data[2];
    }""")
    assert grey > 230


def test_users_text_stays_text(page):
    expect(page.locator("figcaption").first).to_contain_text(NAME)
    expect(page.locator("td").first).to_contain_text(NAME)
    point(page, 0, 50, 40)
    expect(page.locator("#facts")).to_contain_text("</script><b>: 0")
    assert page.locator("b, img[src=x]").count() == 0


def test_pictures_shrink_to_share_their_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PICTURE_BYTES", 150_000)
    noise = np.random.default_rng(0).random((900, 900))
    mpp.show([samples.result_of([], noise)] * 3, tmp_path / "report.html")
    assert 100_000 < (tmp_path / "report.html").stat().st_size < 150_000 * 4 / 3 + 20_000
