"""The README's picture: `python -m testbed.screenshot RUN_DIR docs/report.png`."""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from funsearch.api.reporting import write_report


@contextmanager
def chromium():
    """The headless Chromium on PATH."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def main(run, out):
    """Photograph the report from its top to the end of its charts."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page(viewport={"width": 1120, "height": 800}, device_scale_factor=1.5)
        page.goto(write_report(run, Path(folder, "report.html")).as_uri())
        height = page.locator("#ancestry").bounding_box()["y"] - 16
        page.screenshot(path=out, full_page=True, clip={"x": 0, "y": 0, "width": 1120, "height": height})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
