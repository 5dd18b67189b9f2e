"""Takes a dataset into the cache from a file or folder that the user has."""

from collections.abc import Iterable
from pathlib import Path

from repcause_datasets.errors import InvalidInput
from repcause_datasets.managing import loading
from repcause_datasets.readers.attributes import read_attributes
from repcause_datasets.readers.columns import parse_map
from repcause_datasets.readers.outside import READERS
from repcause_datasets.readers.task_files import read_tasks
from repcause_datasets.store import cache, catalog
from repcause_datasets.store.cache import Dataset


def import_dataset(name: str, path: Path, mapping: Iterable[str] = ()) -> Dataset:
    cache.check_name(name)
    if not path.exists():
        raise InvalidInput(f"{path} is missing.")
    listed = catalog.find(name, catalog.BARE_VERSION)
    if listed and not listed.reader:
        raise InvalidInput(f"{name} names a dataset of the catalog. Give yours another name.")
    if name.endswith("-attributes"):
        read = READERS[listed.reader].read if listed else read_attributes
        return cache.keep(name, read(path, parse_map(mapping)))
    if list(mapping):
        raise InvalidInput(f"--map describes a table of attributes, such as {name}-attributes.")
    if listed:
        return loading.admit(listed, READERS[listed.reader].read(path), str(path))
    return cache.keep(name, read_tasks(path))
