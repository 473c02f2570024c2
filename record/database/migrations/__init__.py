"""Alembic migrations, which a store applies by itself when it is first used.

To change the schema, add the next numbered file to `versions/`, and change `database/schema.py` to match.
"""

import threading
from pathlib import Path

from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import MigrationStep
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from ..schema import SCHEMA_VERSION, VERSION_TABLE

# Alembic keeps the running migration in module globals.
_migrating = threading.Lock()


def upgrade(connection: Connection) -> None:
    """Bring the schema up to date, inside the caller's transaction."""
    scripts = ScriptDirectory(str(Path(__file__).parent))

    def steps(current: tuple[str, ...], _context: object) -> list[MigrationStep]:
        pending = reversed(list(scripts.iterate_revisions(SCHEMA_VERSION, current or "base")))
        return [MigrationStep.upgrade_from_script(scripts.revision_map, script) for script in pending]

    with _migrating, EnvironmentContext(Config(), scripts, fn=steps) as environment:
        environment.configure(connection=connection, version_table=VERSION_TABLE)
        environment.run_migrations()
