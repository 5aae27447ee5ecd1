"""`mpp model`."""

import click


@click.command()
@click.argument("name", required=False)
def model(name: str | None) -> None:
    """List the presets, or print one as a model file to edit.

    \b
    mpp model NAME > mine.toml
    mpp detect IMAGE --model mine.toml
    """
    from mpp.detector.model_file import preset_descriptions, preset_path

    if name:
        click.echo(preset_path(name).read_bytes(), nl=False)
        return
    for preset, description in preset_descriptions().items():
        click.echo(f"{preset:<11} {description}")
