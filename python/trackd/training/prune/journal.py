"""What a run has done so far, kept in its work folder so that it can resume."""

from __future__ import annotations

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from trackd.training.errors import RefusalError
from trackd.training.folder import write_folder
from trackd.training.folder_reader import read_network
from trackd.training.network import Network
from trackd.training.terminal import note

JOURNAL_FILE, JOURNAL_DRAFT, ROUNDS_FOLDER = "journal.json", "journal.json.new", "rounds"
TABLE_FILE, PLOT_FILE, SENSITIVITY_FILE = "table.csv", "plot.svg", "sensitivity.csv"


@dataclass
class Round:
    """One cut and its fine-tuning. Round 0 is the unpruned network."""

    parameters: int
    widths: dict[str, int]
    wishes: dict[str, float]
    steps: int
    efficiency_after_cut: float
    efficiency: float | None = None  # None until its fine-tuning is done
    final_of: int | None = None  # the round that it fine-tunes further, with no cut


@dataclass
class Journal:
    folder: Path
    recipe: dict[str, Any]
    purity: float = 0
    floor: float = 0
    spared: dict[str, int] = field(default_factory=dict)  # by group, the eighths that the sensitivity scan could remove
    rounds: list[Round] = field(default_factory=list)
    is_finished: bool = False

    def save(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / JOURNAL_DRAFT
        draft.write_text(json.dumps({key: value for key, value in asdict(self).items() if key != "folder"}) + "\n")
        draft.replace(self.folder / JOURNAL_FILE)

    def model_folder(self, number: int) -> Path:
        return self.folder / ROUNDS_FOLDER / f"round-{number:02}"

    def checkpoint(self, name: object) -> Path:
        return self.folder / ROUNDS_FOLDER / f"{name}.checkpoint"

    def network(self, number: int) -> Network:
        return read_network(self.model_folder(number))

    def add(self, record: Round, network: Network) -> None:
        write_folder(network, self.model_folder(len(self.rounds)), replace=True)
        self.rounds.append(record)
        self.save()

    def passes(self, number: int) -> bool:
        return (self.rounds[number].efficiency or 0) >= self.floor

    def best(self) -> int:
        """The last round at or above the floor, or 0 if no pruned one is."""
        return max(filter(self.passes, range(len(self.rounds))), default=0)


def _read(folder: Path) -> Journal:
    try:
        saved = json.loads((folder / JOURNAL_FILE).read_bytes())
        return Journal(
            folder, **{**saved, "recipe": {**saved["recipe"]}, "rounds": [Round(**r) for r in saved["rounds"]]}
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise RefusalError(f"{folder} is not the work folder of a pruning run; name another with --work") from None


def open_journal(folder: Path, recipe: dict[str, Any], *, replace: bool) -> Journal:
    """With `replace`, a finished run of another recipe is thrown away. An unfinished one never is."""
    new = Journal(folder, json.loads(json.dumps(recipe)))
    if not folder.exists() or all(path.name == JOURNAL_DRAFT for path in folder.iterdir()):
        return new
    old = _read(folder)
    differing = [name for name, value in new.recipe.items() if old.recipe.get(name) != value]
    if not differing:
        note(f"resuming from round {max(len(old.rounds) - 1, 0)} in {folder}")
        return old
    if not (replace and old.is_finished):
        raise RefusalError(f"{folder} is from a run with other {differing[0]}; remove it, or name another with --work")
    new.save()
    shutil.rmtree(folder / ROUNDS_FOLDER)
    for name in (TABLE_FILE, PLOT_FILE, SENSITIVITY_FILE):
        (folder / name).unlink(missing_ok=True)
    return new
