"""The guards of the review page's server, and what becomes of edits when programs meet or die."""

import http.client
import io
import json
import logging
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import browser
import folders
import numpy as np
import PIL.Image
import pytest
import samples
import scenes

import mpp
from mpp.app import document, server
from mpp.app.tiles import Tiles
from mpp.runs.folder import Folder


@pytest.fixture
def folder(tmp_path):
    image = samples.tiff(tmp_path / "a.tif", scenes.discs())
    result = samples.result_of(samples.discs_at(scenes.SIX), image)
    result.save(tmp_path / "outside.mpp.json")
    (folder := Folder(tmp_path / "out")).put("a", result)
    folder.render("a", ["csv"])
    return folder


def request(address, path="", body=None, **headers):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc, timeout=120)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, url.path + path, text, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def removal(k, stem="a"):
    return {"stem": stem, "gesture": {"action": "remove", "points": [scenes.SIX[k].tolist()]}}


def test_only_the_page_with_the_token_is_served(folder):
    with browser.served(folder.path) as address:
        root, before = address.rsplit("/", 2)[0] + "/", folders.contents(folder.path)
        refused = [
            request(root),
            request(root, "edit", removal(0)),
            request(root, "wrong/edit", removal(0)),
            request(address, "edit", removal(0), Origin="http://elsewhere.test"),
            request(address, "edit", removal(0), Origin="null"),
            request(address, "edit", removal(0), Host="elsewhere.test"),
            request(address, "page/review.js", Sec_Fetch_Site="same-site"),
        ]
        assert [response.status for response in refused] == [403] * len(refused)
        assert folders.contents(folder.path) == before
        tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
        assert request(address, "edit", removal(0), **tunnel).status == 200
        assert urlsplit(address).hostname == "127.0.0.1"
    assert len(folders.rows(folder.path / "a.csv")) == 5


def test_no_request_names_a_file_and_a_bad_one_gets_a_reason(folder):
    with browser.served(folder.path) as address:
        for path in ("page/../routes.py", "page/..%2Froutes.py", "page/__init__.py", "a.csv"):
            assert request(address, path).status == 404
        tile = {"stem": "a", "channel": "", "level": 0, "column": 0, "row": 0, "low": 0, "high": 1}
        assert request(address, f"tile?{urlencode(tile)}").status == 200
        for wrong in ({"stem": "../outside"}, {"column": 1}, {"level": 99}, {"channel": "x"}):
            assert request(address, f"tile?{urlencode(tile | wrong)}").status == 409
        for body, status in [
            (removal(0, "../outside"), 409),
            (removal(0, str(folder.path.parent / "outside")), 409),
            ({"stem": "a", "gesture": {"action": "add", "points": [[999, 1]]}}, 409),
            ({"stem": "a", "gesture": {"action": "undo"}}, 409),
            ({"stem": "a", "gesture": {"action": "draw"}}, 400),
            ([], 400),
        ]:
            response = request(address, "edit", body)
            assert response.status == status and json.loads(response.body)["error"]
    assert len(mpp.load(folder.path.parent / "outside.mpp.json")) == len(folder.load("a")) == 6


def test_a_killed_server_has_lost_no_edit(folder):
    command = [Path(sys.executable).with_name("mpp"), "review", folder.path, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        try:
            address = running.stderr.readline().split()[-1]
            assert json.loads(request(address, "edit", removal(0)).body)["saved"]
        finally:
            running.kill()
    assert folders.command(f"edit {folder.file('a')}").output == "forbid at 50,40: removed no. 1\n"
    with browser.served(folder.path):
        pass
    assert len(folders.rows(folder.path / "a.csv")) == 5


def test_changes_that_wait_to_be_saved_are_made_again_on_what_another_wrote(folder, monkeypatch):
    monkeypatch.setattr(document, "SAVED_FIRST", 0)
    monkeypatch.setattr(threading.Timer, "start", lambda _: None)
    opened = document.Document(folder, "a")
    assert len(opened.change(lambda result: result.forbid(*scenes.SIX[0]))) == 5
    folder.update("a", lambda result: result.forbid(*scenes.SIX[1]))
    assert not opened.is_saved
    opened.save()
    for result in (opened.result, folder.load("a")):
        scenes.assert_found(result.objects, scenes.SIX[2:])


def test_a_change_that_cannot_be_saved_is_taken_back(folder):
    with browser.served(folder.path) as address:
        (folder.path / ".part.a.mpp.json").mkdir()  # In the way of the draft.
        assert b"Not saved. Cannot write" in request(address, "edit", removal(0)).body
        assert json.loads(request(address, "state", {"stem": "a"}).body)["count"] == 6


def test_a_port_in_use_and_a_folder_without_results_get_one_line(folder):
    with browser.served(folder.path) as address:
        line = f"review {folder.path} --port {urlsplit(address).port}"
        assert "is in use" in folders.command(line, 1).output
    assert "holds no result" in folders.command(f"review {folder.path}/none", 1).output


@pytest.mark.parametrize(
    ("options", "sign"), [({}, b"mpp review"), ({"plot": "sizes"}, b"data:image/png")]
)
def test_show_opens_the_browser_with_a_key_that_works_once(folder, monkeypatch, options, sign):
    seen = []

    def visit(ticket):
        first, second = request(ticket), request(ticket)
        page = re.sub(r"/[^/]*$", first.getheader("Location"), ticket)
        seen.extend([second.status, urlsplit(page).fragment, request(page).body])
        if not options:
            request(page, "finish", {})

    monkeypatch.setitem(os.environ, "DISPLAY", ":none")
    monkeypatch.setattr(server.webbrowser, "open", visit)
    monkeypatch.setattr(logging.getLogger("mpp"), "handlers", [])
    mpp.show(folder.file("a"), **options)
    while len(seen) < 3:
        threading.Event().wait(0.01)
    assert seen[:2] == [403, "" if options else "a"] and sign in seen[2]


def test_every_level_of_tiles_shows_the_means_of_what_was_searched():
    pixels = np.tile(np.linspace(0, 255, 4300), (70, 1))
    pixels[:, 1000:1400] = np.nan
    tiles = Tiles(mpp.open_image(pixels))
    assert tiles.levels == 4
    for level in range(5):
        cell, count = 2**level, -(-4300 // (512 << level))
        files = (tiles.file("", level, column, 0, (0, 255))[0] for column in range(count))
        row = np.hstack([PIL.Image.open(io.BytesIO(file)).convert("RGB") for file in files])[0]
        assert len(row) == -(-4300 // cell)
        for x in (300, 2500, 4200):
            assert row[x // cell] == pytest.approx([pixels[0, x]] * 3, abs=3)
        assert row[1200 // cell] == pytest.approx((38, 50, 72), abs=4)
