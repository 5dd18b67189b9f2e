"""The dataset card, written from the manifest, so that it covers earlier releases too."""

import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

from huggingface_hub import DatasetCardData

from repcause_datasets.store import catalog
from repcause_datasets.store.addresses import own_repository
from repcause_datasets.store.hub.manifest import Release, data_file, tag_of
from repcause_datasets.tasks import GRAPHS

HERE = Path(__file__).parent
FACE_WORDS = re.compile(r"casia|celeba|face|lfw|gender|\bsex\b|race|ethnic|smiling", re.IGNORECASE)


def write_card(repo: str, releases: list[Release], pools: Sequence[Sequence[str]]) -> str:
    """`pools` has the name, items, credit, terms and model of each that the releases draw on."""
    # A config means the version published last, so at a version's tag it means that version.
    current = list({release.name: release for release in releases}.values())
    is_all_mit = all(release.licence == "MIT" for release in releases)
    header = DatasetCardData(
        pretty_name="repcause",
        license="mit" if is_all_mit else "other",
        license_name=None if is_all_mit else "one-for-each-config",
        license_link=None if is_all_mit else f"https://huggingface.co/datasets/{repo}#configs",
        tags=["causal-discovery", "representation-learning"],
        configs=[_config(release) for release in current],
    )
    has_faces = any(FACE_WORDS.search(" ".join([r.name, r.credit, *r.features])) for r in releases)
    example = next(filter(_holds_tasks, current), current[0])
    names = {
        "repo": repo,
        "name": example.name,
        "tag": tag_of(example.name, example.version),
        "file": data_file(example.name, example.version),
    }
    body = _text("card.md").substitute(
        names,
        links=_links(),
        tasks=_text("card-tasks.md").substitute(names) if _holds_tasks(example) else "",
        columns=_text("card-columns.md").substitute(),
        graphs="\n".join(f"| {n} | {g.structure} | {g.relation:d} |" for n, g in GRAPHS.items()),
        releases="\n".join(map(_section, releases)),
        pools=_pools(pools) if pools else "",
        faces=_text("card-faces.md").substitute() + "\n" if has_faces else "",
    )
    return f"---\n{header.to_yaml()}\n---\n\n{body}"


def _text(file: str) -> Template:
    return Template((HERE / file).read_text(encoding="utf-8"))


def _links() -> str:
    if not (address := own_repository()):
        return "The code and the leaderboard are those of the Python package repcause."
    leaderboard = f"{address}/blob/main/leaderboard/README.md"
    return f"See [the code]({address}) and [the leaderboard]({leaderboard})."


def _holds_tasks(release: Release) -> bool:
    return release.features.get("x", "").endswith("]")


def _config(release: Release) -> dict[str, object]:
    split = "test" if _holds_tasks(release) else "data"
    files = [{"split": split, "path": data_file(release.name, release.version)}]
    return {"config_name": release.name, "data_files": files}


def _pools(pools: Sequence[Sequence[str]]) -> str:
    rows = "".join(f"| {' | '.join(map(_plain, pool))} |\n" for pool in pools)
    return (
        "## The pools' terms\n\n`probes`, `embeddings` and `bayes-nets` hold what pretrained "
        "models made of these items, which keep their own terms. Each model's page on the Hub "
        f"has its licence.\n\n| Pool | Items | Credit | Terms | Model |\n{'|---' * 5}|\n{rows}\n"
    )


def _section(release: Release) -> str:
    features = "".join(
        f"| {_plain(n)} | {_plain(kind)} |\n" for n, kind in release.features.items()
    )
    entry = catalog.find(release.name, release.version)
    about = f"{release.summary}. {entry.caveat if entry else ''}"
    return (
        f"### `{release.name}`, version {release.version}\n\n"
        f"{_plain(about)}\n\n"
        f"- Tag: `{tag_of(release.name, release.version)}`\n"
        f"- Rows: {release.rows:,}\n"
        f"- Content hash: {_plain(release.hash)}\n"
        f"- Licence: {_plain(release.licence)}\n"
        f"- Provenance and credit: {_plain(release.credit)}\n\n"
        f"| Feature | Type |\n|---|---|\n{features}"
    )


def _plain(text: str) -> str:
    """Markdown that shows as exactly this text, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&#~$!]", r"\\\g<0>", " ".join(text.split()))
