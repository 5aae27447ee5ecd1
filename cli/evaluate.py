"""mpp evaluate"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

HEADER = "  true   found matched precision recall     F1 mean F1 count error area IoU"


@click.command()
@click.argument("results", metavar="RESULTS...", nargs=-1, required=True, type=Path)
@click.option(
    "--truth", required=True, type=Path, metavar="PATH",
    help="Label image, vector file, or CSV of points or boxes; or a folder with one per image.",
)  # fmt: skip
@click.option("--iou", default=0.5, show_default=True, help="The least IoU of a match.")
@click.option("--boxes", is_flag=True, help="Compare bounding boxes instead of outlines.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one line of JSON.")
def evaluate(
    results: tuple[Path, ...], truth: Path, iou: float, boxes: bool, as_json: bool
) -> None:
    """Score result files, or folders of them, against the true objects."""
    from mpp.study.scoring.evaluate import evaluate

    scores = evaluate(results, truth, iou, boxes)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(scores)))
        return
    rows = [*scores.per_image.items(), ("all images", scores)]
    width = max(len(name) for name, _ in rows)
    click.echo(f"{'':{width}} {HEADER}")
    for name, score in rows:
        click.echo(f"{name:{width}} {_figures(score)}")
    rule = "for points inside objects" if scores.area_iou is None else f"at IoU {iou:g}"
    click.echo(f"F1 {scores.f1:.3f} {rule}")


def _figures(score: Any) -> str:
    mean_f1, area = ("-" if v is None else f"{v:.3f}" for v in (score.mean_f1, score.area_iou))
    return (
        f"{score.true:6} {score.predicted:7} {score.matched:7} {score.precision:9.3f} "
        f"{score.recall:6.3f} {score.f1:6.3f} {mean_f1:>7} {score.count_error:11.1%} {area:>8}"
    )
