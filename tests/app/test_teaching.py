"""A look that mpp has not seen, and no labels: detect, correct, learn, and apply to the rest."""

import re
import shutil
import zipfile
from pathlib import Path

import browser
import folders
import PIL.Image
import pytest
import shapely
from browser import on_screen, ready
from dishes import dish
from playwright.sync_api import expect

import mpp

DISHES = {name: dish(seed, 288, colonies=18, marks=12) for seed, name in enumerate("abc")}


def errors(result, colonies):
    hits = shapely.intersects_xy(result.geometries()[:, None], *colonies.T)
    return (~hits.any(axis=0)).sum() + (~hits.any(axis=1)).sum()


@pytest.fixture
def page(chromium, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mpp.learning.teaching.STEPS", (40, 15))  # Enough for so plain a lesson.
    Path("all").mkdir()
    for name, (picture, *_) in DISHES.items():
        PIL.Image.fromarray(picture).save(f"all/{name}.png")
    folders.command("detect all/ --format csv")
    with browser.served(Path("mpp-results")) as address, browser.tab(chromium, address) as page:
        yield ready(page)


def correct(page, name):
    """As a user would: remove all that is no colony, add those missed, and mark it as checked."""
    expect(page.locator("#title")).to_have_text(f"{name}.png")
    result, colonies = mpp.load(f"mpp-results/{name}.mpp.json"), DISHES[name][1]
    hits = shapely.intersects_xy(result.geometries()[:, None], *colonies.T)
    false = shapely.get_coordinates(
        shapely.point_on_surface(result.geometries()[~hits.any(axis=1)])
    )
    for key, spots in (("r", false), ("a", colonies[~hits.any(axis=0)])):
        ready(page).keyboard.press(key)
        for spot in spots:
            page.mouse.click(*on_screen(page, *spot))
    page.locator("#check-image").click()
    expect(page.locator("#badges")).to_contain_text("Checked")


def test_corrections_teach_a_model_that_counts_the_other_dishes(page):
    expect(page.locator("#learn")).to_be_disabled()
    before = errors(mpp.load("mpp-results/c.mpp.json"), DISHES["c"][1])
    for name in "ab":
        correct(page, name)
        page.keyboard.press("]")
    corrected = mpp.load("mpp-results/a.mpp.json").geometries()

    page.locator("#learn").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#learn")).to_be_visible()
    assert not Path("mpp-results/models").exists()

    page.locator("#learn").click()
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#outcome")).to_be_visible(timeout=5 * browser.PATIENCE)
    expect(page.locator("#count-words")).to_have_text("objects with the new model")
    expect(page.locator("#count")).to_have_text(re.compile(r"\d"))
    previewed = page.locator("#count").inner_text()
    assert errors(mpp.load("mpp-results/c.mpp.json"), DISHES["c"][1]) == before >= 8
    page.get_by_role("button", name="Apply to 3 images").click()
    expect(page.locator("#verdict")).to_contain_text("Applied to 3 images")
    applied = mpp.load("mpp-results/c.mpp.json")
    assert (
        errors(applied, DISHES["c"][1]) <= 2 and folders.counts("mpp-results")["c.png"] == previewed
    )
    kept = mpp.load("mpp-results/a.mpp.json").geometries()
    assert sorted(shapely.to_wkb(kept)) == sorted(shapely.to_wkb(corrected))
    page.get_by_role("link", name="a.png").click()
    page.locator("#undo").click()
    expect(page.locator("#badges")).not_to_contain_text("Checked")

    with page.expect_download() as download:
        page.get_by_role("link", name="Save the model").click()
    zipfile.ZipFile(download.value.path()).extractall("colleague")
    assert errors(mpp.detect("all/c.png", "colleague/learned-1.toml"), DISHES["c"][1]) <= 2
    shutil.copytree("mpp-results", "moved")
    shutil.rmtree("mpp-results/models")
    assert "typical" not in folders.command("edit moved/c.mpp.json --pin 144,8").output
