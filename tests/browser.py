"""Headless Chromium, and the review page in it."""

import io
import shutil
import time
from contextlib import contextmanager

import numpy as np
import PIL.Image
from playwright.sync_api import sync_playwright

from mpp.app.review import Review
from mpp.app.routes import application
from mpp.app.server import Server

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
PATIENCE = 120_000  # Milliseconds: a cold compile cache may stand between a click and its answer.

SHELL = "const { viewer, page } = await import('./page/shell.js');"


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "The pages are tested in a real browser: put chromium on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def tab(browser, address, **device):
    """A page that must raise no error, break no policy, and ask no other place for anything."""
    page, troubles = browser.new_page(**LAPTOP | device), []
    page.set_default_timeout(PATIENCE)
    for event in ("pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("console", lambda line: "Failed to load" in line.text or troubles.append(line.text))
    own = address.partition("#")[0], "data:", "blob:"
    page.on("request", lambda asked: asked.url.startswith(own) or troubles.append(asked.url))
    page.goto(address)
    try:
        yield page
    finally:
        page.close()
    assert not troubles, troubles


@contextmanager
def served(folder):
    """The address of the review page for a folder."""
    with Review(folder) as review, Server(application(review)) as server:
        yield server.address


def pixels(element):
    return np.asarray(PIL.Image.open(io.BytesIO(element.screenshot())).convert("RGB"))


def inside(page, code):
    """The value of JavaScript that sees the review page's `viewer` and `page`."""
    return page.evaluate(f"async () => {{ {SHELL} return {code}; }}")


def ready(page):
    """Wait until the open image has its outlines and all its tiles."""
    drawn = "page.state && page.previewed !== undefined && viewer.backdrop?.sharp"
    deadline = time.monotonic() + PATIENCE / 1000
    while not inside(page, f"Boolean({drawn})"):
        assert time.monotonic() < deadline
        page.wait_for_timeout(20)
    return page


def on_screen(page, x, y):
    """Where a pixel of the image is."""
    (left, top, right, bottom), box = (
        inside(page, "viewer.view"),
        page.locator("canvas").bounding_box(),
    )
    across, down = (x - left) / (right - left), (y - top) / (bottom - top)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, points):
    first, *rest = (on_screen(page, *point) for point in points)
    page.mouse.move(*first)
    page.mouse.down()
    for spot in rest:
        page.mouse.move(*spot, steps=2)
    page.mouse.up()
