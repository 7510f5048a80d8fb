"""File formats, each a reader and a writer of `Page`."""

from pathlib import Path

from dla_cli.page import Page
from dla_cli.reporter import Reporter


def read_labels(path: Path, reporter: Reporter) -> list[Page]:
    """The pages of a label file, folder or zip in any known format. No images are needed.

    Page JSON comes back as it is. Other pages have their image's name as `image`, and that less its extension as
    `id`. Where a format holds fractions and no image is found to size them, the page is 1 by 1.
    """
    from dla_cli.formats.labels import labelled_pages  # it loads OpenCV, which page JSON alone does not need

    return labelled_pages(path, reporter)
