"""The first command to open a database of an earlier format, which converts it."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from faults_files import Timed
from faults_scenario import copy_of_files
from faults_terminal import DB
from measuring import HERE

_SCHEMA = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'index')"
_QUERIES = """
    SELECT printf('SELECT %Q, %s FROM %s', own.name, group_concat(info.name), own.name)
    FROM sqlite_master AS own, pragma_table_info(own.name) AS info
    WHERE own.type = 'table' GROUP BY own.name"""
LONGEST_S = 0.008
"""About as long as the migration takes."""


class Migration(Timed):
    arguments = ("run", "hiring", "--bot", "random", "-n", 1, "--population", "afterwards")
    most_in_a_row = 1
    kept = "format-1.db"

    async def set_up(self, inputs: Path) -> None:
        shutil.copy(HERE.parent / "tests" / "data" / self.kept, inputs / DB)
        with closing(sqlite3.connect(inputs / DB)) as db:
            self.queries = [query for (query,) in db.execute(_QUERIES)]
        self.old_schema, self.old_rows = self._contents(inputs)
        self.new_schema, _ = self._contents(await self.rehearse(inputs))

    async def moment(self) -> None:
        """The migration is the command's first write, and `freeze` waits for that itself."""
        if not self.launcher.forks:
            await self.opening(LONGEST_S)

    async def freeze(self, pid: int) -> None:
        await self.freeze_in_a_write(pid, self.rng.uniform(0, LONGEST_S))

    def is_writing(self, pid: int) -> bool:
        """Only a migration that has not yet been committed counts."""
        return super().is_writing(pid) and self._contents(self.folder)[0] != self.new_schema

    def audit(self, finished: bool) -> Counter[str]:
        # Read without a Store, which would finish the migration.
        schema, rows = self._contents(self.folder)
        return super().audit(finished) + Counter(
            partial=schema not in (self.old_schema, self.new_schema),
            lost=len(self.old_rows - rows),
            stuck=finished and (schema != self.new_schema or self.terminal.status != 0),
        )

    def _contents(self, folder: Path) -> tuple[set[tuple], set[tuple]]:
        """The schema, and every row of the old format's tables."""
        with copy_of_files(folder) as path, closing(sqlite3.connect(path)) as db:
            steps = db.execute("SELECT name FROM _sqlite_migrations")
            rows = set()
            for query in self.queries:
                # The rows of a missing table count as lost.
                with suppress(sqlite3.OperationalError):
                    rows.update(db.execute(query))
            return {*db.execute(_SCHEMA), *steps}, rows


class MigrationFrom2(Migration):
    kept = "format-2.db"
