"""The command, run in this process, and what a results folder must always satisfy."""

import csv
import shlex
from pathlib import Path

import scenes
import tifffile
from click.testing import CliRunner
from mpp.cli import main

import mpp

QUICK = "--preset blobs --diameter 20 --polarity bright --steps 200 --format csv --jobs 1"


def command(line, status=0):
    run = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert status is None or run.exit_code == status, run.output
    return run


def detect(line, status=0):
    """The options in `line` override the usual ones."""
    return command(f"detect {QUICK} -o out {line}", status)


def save(name, count=3, seed=0, **options):
    """Discs at the first `count` of `scenes.SIX`."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, scenes.discs(scenes.SIX[:count], seed=seed), **options)


def rows(path="out/summary.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def counts(folder="out"):
    return {row["file"]: row.get("count", "") for row in rows(f"{folder}/summary.csv")}


def contents(folder="out"):
    """Every file's bytes, hidden ones too. A lock holds nothing."""
    files = (p for p in Path(folder).rglob("*") if p.is_file() and p.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_derived(folder="out", foreign=()):
    """The tables, and each result's own, say what the result files say."""
    results, unreadable = {}, set()
    for path in Path(folder).glob("[!.]*.mpp.json"):
        try:
            results[path.name.removesuffix(".mpp.json")] = mpp.load(path)
        except mpp.InputError:
            unreadable.add(path.name.removesuffix(".mpp.json"))
    failed = {
        path.name.removesuffix(".mpp-failure.json") for path in Path(folder).glob("[!.]*re.json")
    }
    summary, objects = rows(f"{folder}/summary.csv"), rows(f"{folder}/objects.csv")
    assert sorted(row["result"] for row in summary) == sorted({*results, *failed, *unreadable})
    assert {row["result"] for row in summary if row.get("error")} == failed | unreadable
    assert len(objects) == sum(map(len, results.values()))
    for row in (row for row in summary if row["result"] in results):
        stem, result = row["result"], results[row["result"]]
        assert (row["file"], int(row["count"])) == (result.origin.name, len(result))
        tables = [[each for each in objects if each["result"] == stem]]
        if (own := Path(folder, f"{stem}.csv")).exists() and own not in foreign:
            tables.append(rows(own))
        for table in tables:
            assert [each["x"] for each in table] == [f"{x:.10g}" for x in result.table.x]
