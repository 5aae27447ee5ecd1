"""The review page in Chromium, by mouse, keyboard and touch."""

import re
import shutil

import browser
import folders
import numpy as np
import pytest
import samples
import scenes
import tifffile
from browser import drag, inside, on_screen, ready
from playwright.sync_api import expect

import mpp
from mpp.app import outlines
from mpp.editing.edits import history
from mpp.runs.folder import Folder
from mpp.runs.naming import Plane

NAME = "<img src=x onerror=alert(1)> 100% #é.tif"
MISSED = scenes.SIX[5]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The doubtful image has five of its six discs, and the second of them is unsure."""
    root = tmp_path_factory.mktemp("page")
    folder, found = (
        Folder(root / "out"),
        mpp.detect(samples.tiff(root / NAME, scenes.discs()), diameter=20),
    )
    shapes = found.shapes[np.hypot(*(found.shapes.centres - MISSED).T) > 5]
    shapes.scores[np.hypot(*(shapes.centres - scenes.SIX[1]).T) < 5] = 0.1
    folder.put(
        NAME, mpp.Result.found(found.source, shapes, model=found.model, run={"doubtful": True})
    )
    planes = np.array(
        [[scenes.discs(scenes.SIX[:k]), scenes.discs(scenes.SIX[k:])] for k in (1, 2)]
    )
    tifffile.imwrite(root / "0.tif", planes, imagej=True, metadata={"axes": "ZCYX"})
    for k in (1, 2):
        reading = {"plane": k, "channel": "1"}
        folder.put(
            f"z{k}",
            samples.result_of(samples.discs_at(scenes.SIX[:k]), root / "0.tif", reading=reading),
        )
    folder.fail("broken", Plane(root / "z.tif"), "z.tif is cut short.")
    return root


@pytest.fixture
def folder(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return Folder(tmp_path / "out")


@pytest.fixture
def address(folder):
    with browser.served(folder.path) as address:
        yield address


@pytest.fixture
def page(chromium, address):
    with browser.tab(chromium, address) as page:
        yield ready(page)


def counts(page, count):
    expect(page.locator("#count")).to_have_text(str(count))


def colour(page, x, y):
    box = page.locator("canvas").bounding_box()
    x, y = np.subtract(on_screen(page, x, y), (box["x"], box["y"])).astype(int)
    return browser.pixels(page.locator("canvas"))[y, x]


def test_the_failed_and_the_doubtful_come_first_and_names_stay_text(page):
    expect(page.locator("#list .name")).to_have_text(
        ["z.tif", NAME, "0.tif, plane 1", "0.tif, plane 2"]
    )
    expect(page.locator("#title")).to_have_text(NAME)
    expect(page.locator("#notice")).to_contain_text("may be far off")
    page.mouse.move(*on_screen(page, *scenes.SIX[0]))
    expect(page.locator(".facts")).to_contain_text(re.compile(r"x \(px\)(49\.[89]|50)"))
    page.get_by_role("link", name="z.tif").click()
    expect(page.locator("#failure")).to_contain_text("z.tif is cut short.")
    page.get_by_role("link", name="onerror").click()
    counts(page, 5)
    assert page.locator("img").count() == 0


def test_each_tool_makes_one_edit_that_mpp_edit_lists_and_undoes(page, folder):
    (x, y), around = scenes.SIX[2], np.exp(2j * np.pi * np.arange(9) / 8)
    page.mouse.click(*on_screen(page, *scenes.SIX[0]), button="right")
    counts(page, 4)
    page.get_by_role("button", name="Add").click()
    page.mouse.click(*on_screen(page, *MISSED + 3))
    counts(page, 5)
    page.get_by_role("button", name="Draw").click()
    drag(page, [(100 + 12 * z.real, 100 + 12 * z.imag) for z in around])
    counts(page, 6)
    page.get_by_role("button", name="Split").click()
    drag(page, [(x, y - 15), (x, y + 15)])
    counts(page, 7)
    page.get_by_role("button", name="Join").click()
    drag(page, [(x - 5, y), (x + 5, y)])
    counts(page, 6)
    scenes.assert_found(folder.load(NAME).objects, [*scenes.SIX[1:], (100, 100)])
    assert len(folders.command(f"edit '{folder.file(NAME)}'").output.splitlines()) == 5
    folders.command(f"edit '{folder.file(NAME)}' --undo")
    counts(page, 7)
    page.keyboard.press("Control+z")
    counts(page, 6)
    page.keyboard.press("r")
    page.keyboard.down("Shift")
    drag(page, [(20, 120), (280, 120), (280, 180), (20, 180)])
    counts(page, 3)


def test_the_keyboard_alone_corrects_and_checks(page, folder):
    page.keyboard.press("u")
    expect(page.locator("#tour")).to_contain_text("Least sure · 1 of 5")
    page.keyboard.press("n")
    counts(page, 4)
    page.keyboard.press("m")
    expect(page.locator("#tour")).to_contain_text("Perhaps missed · 1 of")
    page.keyboard.press("y")
    counts(page, 5)
    scenes.assert_found(folder.load(NAME).objects, np.delete(scenes.SIX, 1, 0))
    page.locator("#slider").press("ArrowLeft")
    counts(page, 4)
    expect(page.locator("#adjustment")).to_have_text("1 fewer")
    for key in ("Escape", "0", "d", "Enter", "ArrowRight", "Enter", "ArrowDown", "Shift+Enter"):
        page.keyboard.press(key)
    counts(page, 5)
    page.keyboard.press("Shift+C")
    expect(page.locator("#badges")).to_have_text("Checked4 edits")
    actions = [line.split()[0] for line in history(folder.load(NAME))]
    assert actions == ["forbid", "pin", "adjust", "pin", "check"]


def test_planes_channels_contrast_and_outlines(page):
    page.keyboard.press("]")
    counts(page, 1)
    edge = scenes.SIX[0] + (10, 0)
    assert colour(ready(page), *scenes.SIX[0]).min() > 200 > 50 > colour(page, *scenes.SIX[1]).max()
    shown = browser.pixels(page.locator("canvas"))
    page.keyboard.press("o")
    assert (
        np.ptp(colour(page, *edge)) == 0 and (browser.pixels(page.locator("canvas")) != shown).any()
    )
    page.keyboard.press("+")
    view = inside(page, "viewer.view")
    page.keyboard.press(".")
    counts(page, 2)
    assert colour(ready(page), *scenes.SIX[1]).min() > 200 and inside(page, "viewer.view") == view
    page.get_by_role("button", name="Channel and contrast").click()
    with page.expect_response("**/tile?*channel=2*"):
        page.locator("#channel").select_option("2")
    assert colour(ready(page), *scenes.SIX[4]).min() > 200 > 50 > colour(page, *scenes.SIX[1]).max()
    with page.expect_response("**/tile?*"):
        page.locator("#white").press("Home")
    assert inside(page, "viewer.backdrop.query.high") < 100


def test_fingers_pinch_pan_remove_and_draw(chromium, address, folder):
    with browser.tab(chromium, address, **browser.PHONE) as page:
        screen = ready(page).context.new_cdp_session(page)

        def touch(*steps):
            for k, spots in enumerate([*steps, []]):
                kind = "touchEnd" if not spots else "touchMove" if k else "touchStart"
                points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(spots)]
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.touchscreen.tap(*on_screen(page, *scenes.SIX[4]))
        expect(page.locator(".facts")).to_contain_text(re.compile(r"x \(px\)(139\.[89]|140)"))
        page.get_by_role("button", name="Remove").tap()
        page.touchscreen.tap(*on_screen(page, *scenes.SIX[4] + (14, 0)))  # Beside it.
        expect(page.locator("#brief-count")).to_have_text("4")
        page.get_by_role("button", name="Draw").tap()
        scale = inside(page, "viewer.scale")
        touch([(150, 400), (250, 400)], [(120, 400), (280, 400)], [(100, 400), (300, 400)])
        assert inside(page, "viewer.scale") == pytest.approx(2 * scale)
        touch(
            *([on_screen(page, *spot)] for spot in [(140, 90), (160, 90), (160, 110), (140, 110)])
        )
        expect(page.locator("#brief-count")).to_have_text("5")
        page.get_by_role("button", name="Count, check and learn").tap()
        page.get_by_role("button", name="This view").tap()
        expect(page.locator("#lessons")).to_have_text("From 2 edits and 1 checked image.")
    assert folder.load(NAME).table.area.iloc[-1] == pytest.approx(400, rel=0.05)


def test_two_tabs_see_and_do_not_undo_each_other(chromium, address, page, folder):
    with browser.tab(chromium, address) as other:
        ready(other)
        page.mouse.click(*on_screen(page, *scenes.SIX[0]), button="right")
        counts(page, 4)
        other.mouse.click(*on_screen(other, *scenes.SIX[2]), button="right")
        counts(page, 3)
        page.keyboard.press("Control+z")
        expect(page.locator("#toast")).to_contain_text("made elsewhere")
        other.keyboard.press("Control+z")
        counts(other, 4)
        other.keyboard.press("Control+z")
        expect(other.locator("#toast")).to_contain_text("made elsewhere")
    scenes.assert_found(folder.load(NAME).objects, scenes.SIX[1:5])


def test_a_large_image_opens_on_its_objects_and_is_fetched_as_it_is_seen(
    chromium, tmp_path, monkeypatch
):
    monkeypatch.setattr(outlines, "MOST_OUTLINES", 3)
    pixels = np.zeros((4200, 4200), np.uint8)
    pixels[3490:3510, 590:610] = 200
    image = samples.tiff(tmp_path / "large.tif", pixels, tile=(512, 512), compression="zstd")
    spots = [(600, 3500), (4100, 100), (100, 100), (4100, 4100)]
    Folder(tmp_path / "out").put("large", samples.result_of(samples.discs_at(spots), image))
    with browser.served(tmp_path / "out") as address, browser.tab(chromium, address) as page:
        assert inside(ready(page), "viewer.outlines.objects.length") == 1
        assert colour(page, 600, 3500).min() > 200
        page.keyboard.press("0")
        expect(page.locator("#crowded")).to_be_visible()
        assert inside(page, "viewer.outlines.dots.length") == 8


def test_outlines_are_shown_and_removed_when_the_image_has_gone(chromium, folder):
    (folder.path.parent / NAME).unlink()
    with browser.served(folder.path) as address, browser.tab(chromium, address) as page:
        expect(page.locator("#notice")).to_contain_text("Outlines alone")
        page.mouse.click(*on_screen(page, *scenes.SIX[0]), button="right")
        counts(page, 4)


def test_a_crowd_that_is_redrawn_in_part_looks_as_if_redrawn_whole(chromium, tmp_path):
    spots = scenes.lattice((200, 300), 10)
    image = samples.tiff(tmp_path / "crowd.tif", scenes.discs(spots, diameter=9))
    Folder(tmp_path / "out").put("crowd", samples.result_of(samples.discs_at(spots, 5), image))
    with browser.served(tmp_path / "out") as address, browser.tab(chromium, address) as page:
        before = browser.pixels(ready(page).locator("canvas")).astype(int)
        page.mouse.click(*on_screen(page, *spots[315]), button="right")
        counts(page, len(spots) - 1)
        patched = browser.pixels(page.locator("canvas")).astype(int)
        page.keyboard.press("0")
        whole = browser.pixels(page.locator("canvas"))
    assert (abs(patched - whole) > 60).sum() < 10 < (abs(patched - before) > 60).sum() / 10
