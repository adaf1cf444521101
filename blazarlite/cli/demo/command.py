"""`blazarlite demo`"""

import click

from blazarlite.cli.common.output import example
from blazarlite.cli.server.serve import PORT, long_lived_imports


@click.command(epilog=example("demo", "demo --serve --port 8080"))
@click.option("--serve", "serving", is_flag=True, help="Run a busy sample fleet until Ctrl-C.")
@click.option("--port", type=PORT, metavar="PORT", help="For --serve; any free one by default.")
def demo(serving: bool, port: int | None) -> None:
    """Try blazarlite on a temporary database.

    A lease is booked, starts, survives a host failure and ends. With --serve, a sample fleet
    runs on 127.0.0.1 instead, for the browser and the other commands.
    """
    if serving:
        with long_lived_imports():
            from blazarlite.cli.demo.serving import serve_demo

        serve_demo(port or 0)
    elif port is None:
        from blazarlite.cli.demo.story import run_demo

        run_demo()
    else:
        raise click.UsageError("--port goes with --serve.")
