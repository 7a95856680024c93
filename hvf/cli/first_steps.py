import click


@click.command()
def init() -> None:
    pass


@click.command()
def schema() -> None:
    pass
