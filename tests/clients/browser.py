"""What the tests of the web board share: the program, its server for team `t`, and Chromium.

The program is the first argument of the script that imports this.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import Locator, Page, ViewportSize, expect, sync_playwright

PROGRAM = sys.argv[1]
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script><b>bold</b> &amp;'
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
DESK: ViewportSize = {"width": 1400, "height": 900}
PHONE: ViewportSize = {"width": 390, "height": 760}


def cli(*arguments: str) -> Any:
    return json.loads(subprocess.run([PROGRAM, "--json", *arguments], check=True, capture_output=True).stdout)


def receive(agent: str) -> list[Any]:
    return list(cli("inbox", "receive", "t", "--agent", agent, "--limit", "1000"))


def column(page: Page, name: str) -> Locator:
    return page.get_by_role("region", name=name, exact=True)


def finish(page: Page, action: str) -> None:
    page.get_by_role("dialog").get_by_role("button", name=action, exact=True).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    url: str
    port: int


@contextmanager
def serve(*options: str, port: int = 0) -> Iterator[Server]:
    command = [PROGRAM, "--json", "board", "serve", "t", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            said = json.loads(process.stdout.readline())
            yield Server(process, said["url"], said["port"])
        finally:
            process.kill()


@contextmanager
def open_page(url: str, viewport: ViewportSize = DESK) -> Iterator[Page]:
    """Fails at its end if a script threw, or if the page asked another site for anything."""
    site = url.split("?")[0]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        context = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_context(viewport=viewport)

        faults: list[str] = []
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        context.on("request", lambda request: None if request.url.startswith(site) else faults.append(request.url))
        page = context.new_page()
        page.goto(url)
        yield page
        assert not faults, faults
