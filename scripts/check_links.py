"""Checks every link of a built site, as it is published: its folder alone, under a sub-path.

    python scripts/check_links.py FOLDER REPOSITORY

REPOSITORY is the address that the site was built with. Links into it are looked up in this
checkout. Links to other hosts are not followed, so that CI does not fail when one is down.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin

from bs4 import BeautifulSoup

CHECKOUT = Path(__file__).parents[1]
HOST = "https://host.invalid/"
SITE = f"{HOST}sub/path/"


def dead_links(folder: Path, repository: str) -> Iterator[str]:
    pages = {
        page.relative_to(folder).as_posix(): BeautifulSoup(page.read_text("utf-8"), "html.parser")
        for page in sorted(folder.rglob("*.html"))
    }

    def is_alive(address: str, anchor: str) -> bool:
        if address.startswith(SITE):
            path = unquote(address.removeprefix(SITE))
            has_anchor = not anchor or (path in pages and pages[path].find(id=anchor) is not None)
            return has_anchor and (folder / path).is_file()
        if address.startswith(f"{repository}/"):
            return (CHECKOUT / unquote(address.removeprefix(f"{repository}/blob/main/"))).is_file()
        return address.startswith(("http://", "https://")) and not address.startswith(HOST)

    if "index.html" not in pages:
        yield f"{folder} has no index.html"
    for name, page in pages.items():
        for link in sorted({str(tag["href"]) for tag in page.select("a[href]")}):
            if not (link and is_alive(*urldefrag(urljoin(SITE + name, link)))):
                yield f"{name}: {link}"


if __name__ == "__main__":
    folder, repository = sys.argv[1:]
    sys.exit("\n".join(dead_links(Path(folder), repository)) or None)
