"""Both pages, after mpp measure."""

import browser
import folders
import samples
import scenes
from playwright.sync_api import expect

import mpp
from mpp.runs.folder import Folder


def test_excluded_objects_are_dimmed_and_classes_counted(chromium, tmp_path):
    folder, image = Folder(tmp_path / "out"), samples.tiff(tmp_path / "a.tif", scenes.discs())
    folder.put("a", samples.result_of(samples.discs_at(scenes.SIX), image))
    folders.command(f"measure {folder.path} --keep 'x < 200' --class 'upper=y < 100'")
    with browser.served(folder.path) as address, browser.tab(chromium, address) as page:
        kinds = "viewer.outlines.objects.filter((o) => o.kind === 'excluded').map((o) => o.box[0])"
        assert [x > 200 for x in browser.inside(browser.ready(page), kinds)] == [True, True]
        expect(page.locator("#classes")).to_have_text("upper: 2 (50 %)")
        page.mouse.move(*browser.on_screen(page, *scenes.SIX[2]))
        expect(page.locator(".facts")).to_contain_text("x (px)250")
        for spot in scenes.SIX[[0, 2]]:
            page.mouse.click(*browser.on_screen(page, *spot), button="right")
        expect(page.locator("#excluded")).to_contain_text("1 excluded")
        expect(page.locator("#classes")).to_have_text("upper: 1 (33 %)")
    mpp.show(folder.path, tmp_path / "report.html")
    with browser.tab(chromium, (tmp_path / "report.html").as_uri()) as page:
        assert page.locator("#summary td").all_inner_texts()[:5] == ["3", "0", "1", "1", "33.3"]
        assert page.get_by_alt_text("mpp measure: groups").evaluate("image => image.naturalWidth")
