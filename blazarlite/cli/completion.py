"""`blazarlite completion`"""

import click
from click.shell_completion import get_completion_class

from blazarlite.cli.common.output import example


@click.command(
    epilog=example(
        "completion bash > ~/.local/share/bash-completion/completions/blazarlite",
        "completion zsh > ~/.zfunc/_blazarlite",
        "completion fish > ~/.config/fish/completions/blazarlite.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for Tab completion.

    To try it in this bash or zsh: eval "$(blazarlite completion bash)", or zsh for bash.
    """
    script = get_completion_class(shell)
    assert script
    click.echo(
        script(context.find_root().command, {}, "blazarlite", "_BLAZARLITE_COMPLETE").source()
    )
