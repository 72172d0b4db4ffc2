"""Lays the exported tables out as a Psych-DS dataset."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from studytui.core.errors import StudyError
from studytui.core.records import Json
from studytui.core.version import __version__
from studytui.export.file_list import filled_files
from studytui.export.files import STANDARD, replacing, write_lines
from studytui.export.rows import File, Source
from studytui.export.stretches import write_tables

DESCRIPTION = "dataset_description.json"
_OUR_WORDS = {
    "name": r"[\w-]+ \(\w+ data\)",
    "description": r"Sessions of the [\w-]+ paradigm, exported by studytui .*",
}
"""An export renews these unless the researcher has written their own."""


def write_psych_ds(folder: Path, source: Source) -> list[Path]:
    """The description takes the codebook's place."""
    added, tables = _added_by_researcher(folder / DESCRIPTION), filled_files(source)
    pattern = f"data/study-{_keyword(source.results.paradigm)}_description-{{}}_data.csv"
    paths = {file: pattern.format(_keyword(Path(file.name).stem)) for file in tables}
    names = [*paths.values(), DESCRIPTION]
    with replacing(folder, names, outdated=[pattern.format("*")]) as workspace:
        write_tables(source, {workspace / paths[f]: (f, tables[f]) for f in tables}, STANDARD)
        description = _description(source, paths) | added
        write_lines(workspace / DESCRIPTION, [json.dumps(description, indent=2)])
    return [folder / name for name in names]


def _added_by_researcher(path: Path) -> Json:
    """What they wrote into the last export's description, such as its authors and licence."""
    if not path.is_file():
        return {}
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise StudyError(
            f"{path} cannot be read, so what you added to it would be lost: {error}.",
            "Correct that file, or delete it.",
        ) from error
    earlier.pop("variableMeasured", None)
    for key, ours in _OUR_WORDS.items():
        if re.fullmatch(ours, str(earlier.get(key)), re.DOTALL):
            del earlier[key]
    return earlier


def _keyword(name: str) -> str:
    """A keyword's value holds only letters and digits."""
    return re.sub(r"_(.)", lambda match: match[1].upper(), name)


def _description(source: Source, paths: Mapping[File, str]) -> Json:
    paradigm, purpose = source.results.paradigm, source.purpose
    kinds = {cell.population: cell.kind for cell in source.cells}
    sentences = [
        f"Sessions of the {paradigm} paradigm, exported by studytui {__version__}",
        f"This is {purpose} data",
        f"Protocols: {', '.join(source.protocols)}",
        f"Populations: {', '.join(f'{name} ({kind})' for name, kind in kinds.items())}",
        *(f"{path}: {file.description}" for file, path in paths.items()),
    ]
    return {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": f"{paradigm} ({purpose} data)",
        "description": ". ".join(sentences) + ".",
        "variableMeasured": _variables(paths),
    }


def _variables(files: Iterable[File]) -> list[Json]:
    """One entry for each name, which says so if its meaning differs from table to table."""
    meanings: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for file in files:
        for column in file.columns:
            meanings[column.name].setdefault(column.description, []).append(Path(file.name).stem)
    return [
        {
            "@type": "PropertyValue",
            "name": name,
            "description": " ".join(
                f"In {', '.join(tables)}: {meaning}." if len(own) > 1 else f"{meaning}."
                for meaning, tables in own.items()
            ),
        }
        for name, own in meanings.items()
    ]
