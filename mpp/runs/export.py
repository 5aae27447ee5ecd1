"""`mpp export`: result files in other formats."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mpp.core.errors import InputError
from mpp.io.atomic import prepare_folder
from mpp.result.head import read_head
from mpp.result.result_file import find_results, stem_of
from mpp.runs.folder import Folder
from mpp.runs.outputs import FORMATS, format_names, spare


def export_files(
    results: Iterable[str | Path], formats: str | Iterable[str], output: Path | None = None
) -> Iterator[Path]:
    """Write result files in other formats, beside them or in `output`, and yield each new file.

    A result that fails does not stop the others. The failures are raised at the end.
    """
    names, paths, failures = format_names(formats), find_results(results), []
    if not names:
        raise InputError(f"No format was named. Choose from: {', '.join(FORMATS)}.")
    if output:
        _refuse_namesakes(paths, Folder(output))
        prepare_folder(output)
    for path in paths:
        folder, stem = Folder(output or path.parent), stem_of(path)
        files = [folder.path / (stem + FORMATS[name].suffix) for name in names]
        try:
            inputs = read_head(path)[0].image.seen_from(path.parent).files
            for file in files:
                spare(file, inputs)
            folder.outputs(stem).refuse_foreign(file.name for file in files)
            failures += (problems := folder.render(stem, names, path))
            yield from () if problems else files
        except InputError as error:
            failures.append(str(error))
    for place in () if output else dict.fromkeys(path.parent for path in paths):
        Folder(place).refresh(told=failures)
    if failures:
        raise InputError("\n".join(dict.fromkeys(failures)))


def _refuse_namesakes(paths: list[Path], folder: Folder) -> None:
    seen = {stem.casefold(): folder.file(stem) for stem in folder.entries()}
    for path in paths:
        other = seen.setdefault(stem_of(path).casefold(), path)
        if other.resolve() != path.resolve():
            raise InputError(
                f"{other} and {path} would overwrite each other's outputs. Leave out -o to "
                "write beside each."
            )
