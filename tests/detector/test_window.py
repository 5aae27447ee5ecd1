import os
import shlex

import numpy as np
import pytest
import samples
import scenes
from click.testing import CliRunner
from matplotlib.backend_bases import MouseButton, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from mpp.cli import main

import mpp
from mpp.figures import catalogue as figures
from mpp.study.window import ResultWindow


class User:
    """Someone with a mouse, in front of a saved result."""

    def __init__(self, result, path):
        result.save(path)
        self.path, self.canvas = path, FigureCanvasAgg(Figure((9, 7)))
        self.window = ResultWindow(self.canvas.figure, mpp.load(path), figures.plot, path)
        self.canvas.draw()

    def point(self, x, y):
        self._send("motion_notify_event", self.window.ax.transData.transform((x, y)))

    def click(self, x, y, button=MouseButton.LEFT):
        self._send("button_press_event", self.window.ax.transData.transform((x, y)), button)

    def press(self, name):
        middle = self.window.buttons[name].ax.transAxes.transform((0.5, 0.5))
        for event in ("button_press_event", "button_release_event"):
            self._send(event, middle, MouseButton.LEFT)

    def reads(self):
        return "\n".join(text.get_text() for text in self.canvas.figure.texts)

    def _send(self, name, pixel, button=None):
        self.canvas.callbacks.process(name, MouseEvent(name, self.canvas, *pixel, button))


@pytest.fixture
def user(tmp_path):
    result = mpp.detect(samples.tiff(tmp_path / "a.tif", scenes.discs()), diameter=20)
    return User(result, tmp_path / "a.mpp.json")


def test_pointing_shows_the_numbers_of_that_object_alone(user):
    user.point(243, 152)
    assert "id: 6\n" in user.reads() and "diameter (px): " in user.reads()
    user.point(200, 100)
    assert "id:" not in user.reads()


def test_clicks_edit_at_once_and_reach_the_file_only_when_saved(user):
    user.window.ax.set(xlim=(20, 200), ylim=(120, 10))
    user.click(50, 40, MouseButton.RIGHT)
    assert user.window.ax.get_title() == "a.tif: 5 objects (not saved)"
    assert user.window.ax.get_xlim() == (20, 200)
    user.click(100, 100)
    user.click(150, 50, MouseButton.RIGHT)
    user.press("Undo")
    assert len(user.window.result) == 6
    scenes.assert_found(mpp.load(user.path).objects)
    user.press("Save")
    assert np.array_equal(mpp.load(user.path).ids, user.window.result.ids)
    assert user.window.ax.get_title() == "a.tif: 6 objects"


def test_the_commands_for_unsaved_edits_give_what_the_window_shows(user):
    user.click(50, 40, MouseButton.RIGHT)
    user.press("Save")
    user.press("Undo")
    user.click(150, 50, MouseButton.RIGHT)
    for command in user.window.unsaved():
        assert CliRunner().invoke(main, shlex.split(command)[1:]).exit_code == 0
    scenes.assert_found(mpp.load(user.path).objects, np.delete(scenes.SIX, 1, axis=0))


def test_a_file_that_changed_meanwhile_is_not_overwritten(user):
    user.click(50, 40, MouseButton.RIGHT)
    os.utime(user.path, (0, 0))
    user.press("Save")
    assert "Not saved" in user.reads() and len(mpp.load(user.path)) == 6


def test_clicks_of_the_zoom_tool_edit_nothing(user):
    user.canvas.widgetlock("the zoom tool")
    user.click(50, 40, MouseButton.RIGHT)
    assert not user.window.unsaved()


def test_zooming_into_a_large_image_shows_its_own_pixels(tmp_path):
    stripes = np.tile(np.uint8([0, 200]), (100, 2500))
    result = samples.result_of([], samples.tiff(tmp_path / "wide.tif", stripes))
    ax = (user := User(result, tmp_path / "wide.mpp.json")).window.ax
    ax.set(xlim=(4000, 4040), ylim=(60, 30))
    user.canvas.draw()
    assert ax.images[-1].get_array()[0, :4, 0].tolist() == [0, 255, 0, 255]
    assert ax.images[-1].get_extent()[0] == 3999.5 and ax.get_xlim() == (4000, 4040)
