"""`mpp model`."""

import click

from . import options


@click.command()
@click.argument("name", required=False)
@click.option("--energies", is_flag=True, help="List the functions that expressions may call.")
@options.plugin
def model(name: str | None, energies: bool) -> None:
    """List the presets, or print one as a model file to edit.

    \b
    mpp model NAME > mine.toml
    mpp detect IMAGE --model mine.toml
    """
    from mpp.model.model_file import preset_descriptions, preset_path

    if energies:
        from mpp.model.vocabulary import glossary

        for call, meaning in glossary().items():
            click.echo(f"{call}\n    {meaning}")
    elif name:
        click.echo(preset_path(name).read_bytes(), nl=False)
    else:
        for preset, description in preset_descriptions().items():
            click.echo(f"{preset:<11} {description}")
