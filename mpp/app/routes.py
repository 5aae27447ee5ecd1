"""`mpp review`: what the page may ask of a results folder, and the answers."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import bottle
import msgspec
import numpy as np
import shapely

from mpp.app import outlines
from mpp.app.document import Document
from mpp.app.gestures import Gesture, View, area_of, is_large, steps
from mpp.app.review import Review, as_text
from mpp.app.server import Server, wait_for
from mpp.app.standing import standing
from mpp.core.errors import InputError
from mpp.editing import doubts, edits
from mpp.editing.pinning import with_shape_at
from mpp.editing.places import meeting
from mpp.result.pool import checked_regions
from mpp.result.result import Result
from mpp.result.result_file import SUFFIX, stem_of

PAGE = Path(__file__).with_name("page")
MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MOST_DOUBTS = 50
FIRST_VIEW = 1600  # Pixels across, of an image that is too large to open whole.

log = logging.getLogger("mpp")


class Question(msgspec.Struct):
    """What the page sends about one result.

    around  the view with a margin, for the outlines that answer a gesture
    after   whether it is about the result as it would be with the model that was just learned
    """

    stem: str
    view: View = (0, 0, 0, 0)
    around: View = (0, 0, 0, 0)
    after: bool = False
    channel: str = ""
    missed: bool = False
    gesture: Gesture | None = None


class TileQuestion(msgspec.Struct):
    stem: str
    channel: str
    level: int
    column: int
    row: int
    low: float
    high: float


def review(path: Path, port: int = 0, browser: bool = True) -> None:
    """Serve the page for a folder, or a result in it, until it is finished there or by Ctrl-C."""
    folder, stem = (path.parent, stem_of(path)) if path.is_file() else (path, "")
    if stem and not path.name.endswith(SUFFIX):
        raise InputError(f"{path.name} is no {SUFFIX} file. Give the folder that mpp detect wrote.")
    with Review(folder) as opened, Server(application(opened), port) as server:
        server.announce(f"#{quote(as_text(stem))}" if stem else "", browser)
        log.info("Each change is saved at once. To stop, press Finish on the page or Ctrl-C here.")
        with suppress(KeyboardInterrupt):
            opened.preload(as_text(stem))
            wait_for(opened.finished)


def application(review: Review) -> bottle.Bottle:
    app, teaching = bottle.Bottle(), review.teaching
    files = {path.name: path for path in PAGE.iterdir() if path.suffix in MEDIA}

    def ask(answer: Callable[[Review, Document, Question], Any]) -> Any:
        question = msgspec.json.decode(bottle.request.body.read(), type=Question)
        return answer(review, review.document(question.stem), question)

    def tile() -> bottle.HTTPResponse:
        asked = msgspec.convert(dict(bottle.request.query.decode()), TileQuestion, strict=False)
        if (tiles := review.document(asked.stem).aids.tiles) is None:
            raise InputError("This result has no image to show.")
        place = asked.level, asked.column, asked.row
        body, media = tiles.file(asked.channel, *place, (asked.low, asked.high))
        return bottle.HTTPResponse(body, Content_Type=media)

    def file(name: str = "review.html") -> bottle.HTTPResponse:
        if (path := files.get(name)) is None:
            raise bottle.HTTPError(404)
        media = f"{MEDIA[path.suffix]}; charset=utf-8"
        return bottle.HTTPResponse(path.read_bytes(), Content_Type=media)

    def images() -> dict[str, Any]:
        return {"folder": review.folder.path.resolve().name, "images": review.images()}

    def model() -> bottle.HTTPResponse:
        name, archive = teaching.archive()
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return bottle.HTTPResponse(archive, headers=headers, Content_Type="application/zip")

    app.install(_as_json)
    app.get(["/", "/page/<name>"], callback=file)
    app.get("/tile", callback=tile)
    app.get("/model", callback=model)
    app.post("/images", callback=images)
    app.post("/finish", callback=lambda: review.finished.set())
    for answer in (state, picture, objects, facts, warm, doubtful, edit):
        app.post(f"/{answer.__name__}", callback=lambda answer=answer: ask(answer))
    for step in (teaching.status, teaching.learn, teaching.apply, teaching.cancel):
        app.post(f"/teaching/{step.__name__}", callback=lambda step=step: step())
    return app


def state(_: Review, document: Document, question: Question) -> dict[str, Any]:
    """What the page shows of a result, apart from its picture and its outlines."""
    saved, result = document.is_saved, document.result
    made, keys = edits.pool_of(result).edits, steps(result)
    checked = shapely.get_parts(checked_regions(made))
    area = shapely.box(*(question.view if is_large(result) else result.origin.window))
    adjustment = doubts.adjustment(result, area)
    return standing(result.origin, made) | {
        "search": (search := str(result.run.get("request"))),
        "version": f"{search} {len(result.ids)} {hash(tuple(keys))}",
        "frame": outlines.frame(result),
        "start": _first_view(result),
        "count": len(result),
        "interval": result.count_interval,
        "classes": {name: int(result.measurements[name].sum()) for name in result.choices.classes},
        "excluded": result.excluded_count,
        "steps": keys,
        "regions": outlines.packed(checked),
        "adjustment": adjustment,
        "adjustable": len(meeting(result.shapes.objects.rows[:, [0, 1, 0, 1]], area.bounds))
        - adjustment,
        "large": is_large(result),
        "merged": result.merging is not None,
        "saved": saved,
        "problem": document.aids.problem,
        "failure": document.failure,
    }


def picture(_: Review, document: Document, question: Question) -> dict[str, Any] | None:
    result, tiles = document.result, document.aids.tiles
    x, y = np.reshape(_first_view(result), (2, 2)).mean(axis=0)
    centres = result.shapes.objects.rows[:, :2]
    return tiles.description(question.channel, x, y, centres) if tiles else None


def objects(review: Review, document: Document, question: Question) -> dict[str, Any]:
    result = _asked(review, document, question)
    return outlines.in_view(result, question.view) | {"count": len(result)}


def facts(review: Review, document: Document, question: Question) -> dict[str, list[str]]:
    return outlines.facts_of(_asked(review, document, question), question.view)


def warm(_: Review, document: Document, question: Question) -> None:
    """Make the maps about the middle of the view, and load all that a pin needs."""
    result, reopened = document.result, document.aids.reopened
    x, y = np.reshape(question.view, (2, 2)).mean(axis=0)
    x, y = np.clip((x, y), *np.reshape(result.origin.window, (2, 2)))
    with suppress(InputError):  # The pin itself will tell what is wrong.
        if reopened.maps.radius and (tile := reopened.tile_at(x, y)) and not reopened.is_warm(tile):
            reopened.warm(tile)
            with_shape_at(edits.pool_of(result).candidates, result, reopened, x, y)
            edits.apply(result, "pin", (x, y), reopened)


def doubtful(_: Review, document: Document, question: Question) -> dict[str, Any]:
    """The least sure objects, or the likeliest misses, with the centres that name them."""
    result = document.result
    if question.missed:
        shapes = document.aids.misses.within(result, area_of(result, question.view))[:MOST_DOUBTS]
    else:
        shapes = doubts.least_sure(result, MOST_DOUBTS)
    centres = shapes.objects.rows[:, :2].tolist()
    return outlines.packed(shapes.polygons()) | {"centres": centres}


def edit(review: Review, document: Document, question: Question) -> dict[str, Any]:
    if (gesture := question.gesture) is None:
        raise InputError("The request names no change.")
    before = document.result
    result = review.change(document, lambda old: gesture.made(old, question.view, document.aids))
    if document.failure:
        raise InputError(document.failure)
    answer = {"objects": outlines.in_view(result, question.around), "made": result is not before}
    return state(review, document, question) | answer


def _asked(review: Review, document: Document, question: Question) -> Result:
    result = document.result
    return review.teaching.preview(document.stem, result) if question.after else result


def _first_view(result: Result) -> list[float]:
    """All of the image or, if that would take long to read, the objects nearest its middle."""
    window = np.reshape(result.origin.window, (2, 2))
    if not is_large(result):
        return window.ravel().tolist()
    middle, centres = window.mean(axis=0), result.shapes.objects.rows[:, :2]
    if len(centres):
        middle = centres[np.hypot(*(centres - middle).T).argmin()]
    return (middle + np.array([[-1], [1]]) * FIRST_VIEW / 2).clip(*window).ravel().tolist()


def _as_json(callback: Callable[..., Any]) -> Callable[..., Any]:
    """A plugin of Bottle's, by which what the user can mend reaches the page as a sentence."""

    def wrapped(**parts: str) -> bottle.HTTPResponse:
        try:
            status, answer = 200, callback(**parts)
        except InputError as error:
            status, answer = 409, {"error": str(error)}
        except (msgspec.DecodeError, UnicodeError) as error:
            status, answer = 400, {"error": f"The request cannot be read ({error})."}
        if isinstance(answer, bottle.HTTPResponse):
            return answer
        body = json.dumps(answer, separators=(",", ":"))  # It can write any name of a file.
        return bottle.HTTPResponse(body, status, Content_Type="application/json")

    return wrapped
