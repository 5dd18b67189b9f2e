"""The pages behind the front page: worlds, tracks, earlier versions, datasets and methods."""

from collections.abc import Iterator

from repcause.board.document import Overview
from repcause.board.pages import grids
from repcause.board.pages.figures import figure_path, studies_path
from repcause.board.pages.grids import MISSING, beside_ours, by_slice, name, ranking
from repcause.board.pages.parts import Block, Cell, Grid, Line, Page, Picture, Section, anchor
from repcause.board.pages.writing import escape
from repcause.board.standings import Combined, Standings
from repcause.intervals import LEAST_UNITS
from repcause.plugins.about import About
from repcause.storing.records import Record
from repcause.tracks import TRACKS
from repcause.tracks.suites import SUITE
from repcause.tracks.track import Track

WORLDS_PAGE = "pages/worlds.md"
EARLIER_PAGE = "pages/earlier.md"
DATASETS_PAGE = "pages/datasets.md"
METHODS_PAGE = "pages/methods.md"
AGREEMENT_PAGE = "pages/agreement.md"
LEGEND = [
    f"{grids.INTERVALS} With one seed, they cover the tasks alone. {grids.RANKS} "
    f"{grids.BOLD} A dataset of fewer than {LEAST_UNITS} independent units allows no such test, "
    "so its differences have no interval and its ranks are *untested*.",
    f"{grids.DIVISIONS} {grids.SEEN_DATA} {grids.FEW_SEEDS} {grids.DIRECTION_ALONE} "
    f"{grids.COST} G1 to G6 are the causal graphs behind the tasks, in which Z is a hidden "
    "common cause.",
]
AGREEMENT = (
    "Each cell is Spearman's correlation between two datasets' scores, over the methods that "
    "are in both; controls are left out. At 1 the two datasets put the methods in the same "
    "order, and at 0 one says nothing about the other. Methods are few, and not independent "
    "of each other, so read only large differences."
)


def address_of(overview: Overview, view: Standings | Combined) -> str:
    if view in overview.earlier:
        page = EARLIER_PAGE
    else:
        page = _path_of(view.track) if isinstance(view, Standings) else WORLDS_PAGE
    return f"{page}#{anchor(_heading(view))}"


def detail_pages(overview: Overview) -> Iterator[Page]:
    if overview.worlds:
        views = filter(None, [overview.overall, *overview.worlds])
        sections = [_of_combined(view) for view in views]
        yield Page(WORLDS_PAGE, "Worlds", sections, legend=LEGEND)
    for track in TRACKS:
        if standings := [view for view in overview.columns if view.track is track]:
            yield _track_page(overview, track, standings)
    if overview.earlier:
        yield _earlier_page(overview)
    yield Page(DATASETS_PAGE, "Datasets", [Section("What each one is", [_datasets(overview)])])
    yield Page(METHODS_PAGE, "Methods", list(_methods(overview)))
    if overview.agreement:
        section = Section("Does one dataset predict another?", [AGREEMENT, _agreement(overview)])
        yield Page(AGREEMENT_PAGE, "Agreement", [section])


def _path_of(track: Track) -> str:
    return f"pages/{track.name}.md"


def _heading(view: Standings | Combined) -> str:
    if isinstance(view, Standings):
        return view.name
    return view.title if view.suite is SUITE else f"{view.title}, version {view.version}"


def _track_page(overview: Overview, track: Track, views: list[Standings]) -> Page:
    """What others published comes first, and then the datasets that it stands beside."""
    sections, quoted = [], []
    for quote in track.quotes:
        beside = (view for dataset in quote.beside for view in views if view.dataset == dataset)
        if view := next(beside, None):
            sections.append(Section(quote.title, [quote.source, beside_ours(quote, view)]))
            quoted.append(view)
    for view in dict.fromkeys(quoted + views):
        sections += _of_dataset(overview, view)
    return Page(_path_of(track), track.title, sections, legend=[track.caption, *LEGEND])


def _earlier_page(overview: Overview) -> Page:
    sections, captions = [], []
    for view in overview.earlier:
        if isinstance(view, Combined):
            sections.append(_of_combined(view))
        else:
            sections += _of_dataset(overview, view)
            captions.append(f"*{view.track.title}.* {view.track.caption}")
    opening = ["Later versions have replaced these on the front page."]
    legend = [*dict.fromkeys(captions), *LEGEND]
    return Page(EARLIER_PAGE, "Earlier versions", sections, opening, legend)


def _of_combined(view: Combined) -> Section:
    about = f"This is {grids.composition(view)}. Chance is {100 * view.chance:.1f}."
    return Section(_heading(view), [about, ranking(view)])


def _of_dataset(overview: Overview, view: Standings) -> Iterator[Section]:
    about = f"{view.entry.summary}. {view.caveat}" if view.entry else ""
    blocks: list[Block] = [
        escape(f"{about} Chance is {100 * view.chance:.1f}."),
        ranking(view, overview.document.status),
        Picture(figure_path(view), f"{view.track.title} on {view.name}"),
    ]
    yield Section(view.name, blocks, view.name)
    for slicing in filter(None, view.slicings):
        yield Section(f"{view.name} by {slicing[0].by}", [by_slice(view, slicing)], view.name)
    if view.by_study is not None:
        picture = Picture(studies_path(view), f"Each method on each study of {view.name}")
        yield Section(f"{view.name} by study", [picture], view.name)
    if facts := view.facts:
        rows: list[Line] = [
            [fact.title, *(Cell(f"{v:.{fact.digits}f}", value=v) for v in fact.values.values())]
            for fact in facts
        ]
        grid = Grid(["Measure", *facts[0].values], rows)
        yield Section(f"{view.name}: labels and encoders", [grid], view.name)


def _datasets(overview: Overview) -> Grid:
    def row(view: Standings) -> Line:
        dataset = Cell(view.name, address=address_of(overview, view))
        if not (entry := view.entry):
            return [dataset, "Built or imported by a user", "", ""]
        return [dataset, entry.summary, "no" if entry.is_shipped else "yes", entry.caveat]

    headers = ["Dataset", "What it is", "Needs a download", "Caveat"]
    return Grid(headers, list(map(row, overview.columns)))


def _agreement(overview: Overview) -> Grid:
    def cell(first: Standings, second: Standings) -> Cell:
        value = overview.agreement.get((first, second))
        return Cell(MISSING if value is None else f"{value:.2f}", value=value)

    columns = overview.frozen_columns
    rows: list[Line] = [[a.name, *(cell(a, b) for b in columns)] for a in columns]
    return Grid(["Dataset", *(view.name for view in columns)], rows)


def _methods(overview: Overview) -> Iterator[Section]:
    records = overview.document.records
    names = {m: name(m, overview.columns, overview.code_address(m)) for m in records}
    design = ["How its settings were chosen", "Datasets that its makers saw"]
    described = [[names[m], *_metadata(record.about)] for m, record in records.items()]
    yield Section(
        "What each one is", [Grid(["Method", "What it is", "Authors", "Paper", *design], described)]
    )
    headers = ["Method", "Settings", "Source hash", "Commit", "Libraries", "Hardware"]
    origins: list[Line] = [[names[m], *_provenance(record)] for m, record in records.items()]
    yield Section("How each one was run", [Grid(headers, origins)])


def _metadata(about: About) -> Line:
    seen = "not declared" if about.seen is None else ", ".join(about.seen) or "none"
    paper = Cell(about.paper or about.link, address=about.link)
    return [
        about.description,
        ", ".join(about.authors),
        paper,
        about.selection or "not stated",
        seen,
    ]


def _provenance(record: Record) -> list[str]:
    results = record.provenances
    settings = results[0].resolved_settings.items()
    libraries = {" ".join(pair) for result in results for pair in result.libraries.items()}
    return [
        ", ".join(f"{key}={value}" for key, value in settings if key not in ("quick", "device")),
        ", ".join(sorted({result.exact_hash[:12] for result in results})),
        ", ".join(sorted({result.commit[:8] for result in results})),
        ", ".join(sorted(libraries)),
        "; ".join(sorted({result.hardware for result in results})),
    ]
