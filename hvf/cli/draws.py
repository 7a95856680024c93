import click


@click.command()
def draws() -> None:
    pass
