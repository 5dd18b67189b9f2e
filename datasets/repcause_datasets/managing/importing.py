"""Takes a dataset into the cache from a file or folder that the user has."""

from collections.abc import Iterable
from pathlib import Path

from repcause_datasets.errors import InvalidInput
from repcause_datasets.files import typed_path
from repcause_datasets.managing import loading
from repcause_datasets.readers.attributes import parse_map, read_attributes
from repcause_datasets.readers.task_files import read_tasks
from repcause_datasets.store import cache, catalog
from repcause_datasets.store.cache import Dataset
from repcause_datasets.store.catalog import Entry
from repcause_datasets.store.parquet import read_parquet


def import_dataset(name: str, path: Path, mapping: Iterable[str] = ()) -> Dataset:
    path = typed_path(path)
    if not path.exists():
        raise InvalidInput(f"{path} is missing.")
    if (retired := catalog.frozen_named(name)) and retired.origin == "retired":
        return loading.admit(retired, read_parquet(path), str(path))
    cache.check_name(name)
    listed = catalog.newest().get(name)
    if listed and not listed.maker:
        raise InvalidInput(f"{name} names a dataset of the catalog. Give yours another name.")
    if _is_attribute_table(name, path, listed):
        read = loading.maker_of(listed) if listed else read_attributes
        return cache.keep(name, read(path, parse_map(mapping)))
    if list(mapping):
        raise InvalidInput(f"--map describes a table of attributes, such as {name}-attributes.")
    if listed:
        return loading.admit(listed, loading.maker_of(listed)(path), str(path))
    return cache.keep(name, read_tasks(path))


def _is_attribute_table(name: str, path: Path, listed: Entry | None) -> bool:
    """The catalog says so or, of a user's own, the command: SOURCE-attributes is its syntax."""
    if listed:
        return listed.kind == "attributes"
    is_asked_for = name.endswith("-attributes")
    if is_asked_for and path.suffix.lower() == ".npz":
        raise InvalidInput(f"{name} asks for a table of attributes. Give tasks another name.")
    return is_asked_for
