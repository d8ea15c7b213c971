"""Alembic's entry point. The store passes in a connection whose transaction is already open."""

from alembic import context

from bo_service.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
