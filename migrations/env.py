"""Alembic's entry point. `blazarlite.store.migrate` supplies the connection and commits."""

from alembic import context

from blazarlite.store.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
)
context.run_migrations()
