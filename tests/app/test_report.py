import re

import browser
import numpy as np
import pytest
import samples
import scenes
from playwright.sync_api import expect

import mpp
from mpp.app import report
from mpp.app.readings import readable
from mpp.result.origin import Origin
from mpp.runs.folder import Folder
from mpp.runs.naming import Plane

NAME = '<img src=x onerror=alert(1)> {{cards}} & "co".tif'


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Twelve images with counts, one that failed, and one that has changed since its search."""
    root = tmp_path_factory.mktemp("plate")
    folder = Folder(root / "out")

    def put(name, count, size="0.5um", typical=20, seed=0, **fields):
        (path := root / name).parent.mkdir(exist_ok=True)
        image = samples.tiff(path, scenes.discs(scenes.SIX[:count], seed=seed))
        fields |= {"model": {"diameter": typical}, "reading": {"pixel_size": size}}
        fields["run"] = {"estimated": ["diameter"], "doubtful": count == 1}
        result = samples.result_of(samples.discs_at(scenes.SIX[:count]), image, **fields)
        result.scores[1:2] = 0.01
        return folder.put(f"result-{len(folder.entries())}", result)

    put(f"control/{NAME}", 6, columns={"</script><b>": np.arange(6.0)})
    folder.update(put("control/edited.tif", 5, "400nm"), lambda r: r.forbid(*scenes.SIX[0]))
    put("control/coarse.tif", 1, "0.002mm", typical=31)
    put("control/empty.tif", 0, None)
    for k in range(8):
        put(f"treated/{k}.tif", 2, seed=k)
    put("treated/changed.tif", 6)
    samples.tiff(root / "treated/changed.tif", scenes.discs(seed=9))
    folder.fail("broken", Plane(root / "treated/broken.tif"), "broken.tif is cut short.")
    mpp.show(folder.path, root / "report.html")
    return (root / "report.html").as_uri()


@pytest.fixture
def page(chromium, address):
    with browser.tab(chromium, address) as page:
        yield page


def cells(page, name):
    return page.locator("#summary tr", has_text=name).locator("td").all_inner_texts()


def at(page, x, y):
    """Where a pixel of a 300 x 200 image is in the closer look."""
    box = page.locator("canvas").bounding_box()
    scale = 0.96 * min(box["width"] / 300, box["height"] / 200)
    x, y = box["width"] / 2 + scale * (x - 149.5), box["height"] / 2 + scale * (y - 99.5)
    return {"x": x, "y": y}


def test_failed_and_changed_images_are_named_and_not_counted(page):
    expect(page.locator("h1")).to_have_text("27 objects in 12 images")
    expect(page.locator(".notice.failed")).to_contain_text("2 images failed")
    assert cells(page, "changed.tif") == cells(page, "broken.tif") == ["No count"]
    expect(page.locator(".failure")).to_contain_text(["has changed since", "is cut short"])


def test_what_bears_on_the_counts_is_on_the_page(page):
    notices = page.locator("#notices").inner_text()
    assert re.search(r"1 count in doubt.*coarse.*1 count edited.*edited.tif", notices, re.S)
    assert "estimated per image, from 20 to 31 px" in notices
    expect(page.locator("#summary tr", has_text="edited.tif")).to_contain_text("1 edit")


def test_folders_are_compared_in_one_unit(page):
    control, treated = (row.split() for row in page.locator("#groups tbody tr").all_inner_texts())
    assert " ".join(control) == "control 4 11 2.75 ± 2.75 10.0 µm"
    assert " ".join(treated) == "treated 8 16 2.00 ± 0 10.0 µm"
    expect(page.locator("#groups thead")).to_contain_text("D50by number")
    assert cells(page, "onerror") == ["6", "1", "400", "10.0", "10.0", "10.0"]
    expect(page.locator("#summary thead")).to_contain_text("Densityper mm²")


def test_the_keyboard_sorts_by_true_size_and_finds_the_unsure_object(page):
    page.get_by_role("button", name="D50").press("Enter")
    names = page.locator("#summary tbody a").all_inner_texts()
    assert (names[0], names[10]) == ("control/edited.tif", "control/coarse.tif")  # 8000 nm; 0.04 mm
    page.keyboard.press("Enter")
    assert page.locator("#summary tbody a").first.inner_text() == "control/coarse.tif"
    page.get_by_role("button", name="Look closer at treated/0.tif").press("Enter")
    expect(page.locator("canvas")).to_be_focused()
    page.keyboard.press("u")
    expect(page.locator(".facts")).to_contain_text("score0.01")
    page.keyboard.press("]")
    expect(page.locator("#closer-title")).to_have_text("treated/1.tif: 2 objects")
    page.keyboard.press("Escape")
    expect(page.locator("canvas")).to_be_hidden()


def test_a_tap_shows_the_numbers_and_names_stay_text(chromium, address):
    with browser.tab(chromium, address, **browser.PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator("figure", has_text="onerror").locator(".opener").tap()
        expect(page.locator("#closer-title")).to_contain_text(NAME)
        page.locator("canvas").tap(position=at(page, 245, 150))
        expect(page.locator(".facts")).to_contain_text("x (px)240y (px)155diameter (µm)10")
        expect(page.locator(".facts")).to_contain_text("</script><b>")
        assert page.locator(".facts b, img[src=x]").count() == 0


def test_without_scripts_the_pictures_show_with_outlines_of_two_colours(chromium, address):
    with browser.tab(chromium, address, java_script_enabled=False) as page:
        pixels = browser.pixels(page.locator("figure", has_text="onerror").locator(".frame"))
    red, green, blue = pixels.reshape(-1, 3).T.astype(int)
    white, orange, pink = (
        pixels.min(axis=2) > 230,
        red - blue > 150,
        (red - green > 100) & (blue > 150),
    )
    assert white.mean() > 0.02 and orange.sum() > 3 * pink.sum() > 100


def test_the_print_has_every_row_and_picture_each_with_its_caption(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, within its margins.
    for sheet in page.locator("div.sheet").all():
        assert sheet.evaluate(
            "s => s.scrollHeight <= s.clientHeight && s.scrollWidth <= s.clientWidth"
        )
    for figure in page.locator("#cards figure").all():
        picture, caption = (
            figure.locator(part).bounding_box() for part in (".mount", "figcaption")
        )
        assert caption["y"] == pytest.approx(picture["y"] + picture["height"], abs=1)
        expect(figure).to_have_css("break-inside", "avoid")
    printed = page.pdf(format="A4")
    assert len(re.findall(rb"/Width 300\n/Height 200\n", printed)) == 12


def test_pictures_shrink_to_share_their_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "PICTURE_BYTES", 150_000)
    noise = np.random.default_rng(0).random((900, 900))
    mpp.show([samples.result_of([], noise)] * 3, tmp_path / "report.html")
    assert 100_000 < (tmp_path / "report.html").stat().st_size < 150_000 * 4 / 3 + 50_000


def test_footprints_simulations_and_damaged_files_have_their_cards(tmp_path):
    (tmp_path / "bad.mpp.json").write_text("{")
    merged = samples.result_of(samples.discs_at([(150, 100), (165, 100)]), merge_gap=1.0)
    tiny = mpp.Result.found(
        Origin.simulated("unit", (0, 0, 1, 1)), merged.shapes.mapped(np.eye(2) / 300)
    )
    mpp.show([merged, tiny, tmp_path], tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert "3 objects in 2 images" in text and "bad.mpp.json cannot be read" in text


def test_numbers_have_no_exponent():
    numbers = 4.266e-05, 1234567.8, 0.0, 12, float("nan")
    assert list(map(readable, numbers)) == ["0.0000427", "1,234,568", "0", "12", ""]
