"""What every page is made with. A page extends templates/base.html."""

from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from trackshake.core.files import replacing


def templates(*packages: str) -> Environment:
    """Finds the templates of this package, and those in the `templates` folders of `packages`."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "trackshake.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_page(path: Path, page: str) -> None:
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
