"""A project's sources, read once: what the candidates of a pool share, or one whole design."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from notb.errors import NotbError, Refusal
from notb.files import decode
from notb.source.candidate import MAX_BYTES
from notb.source.disk import MAX_PROJECT_BYTES, Disk, absolute
from notb.source.file_lists import FileList, is_file_list, parse_define, read_file_list
from notb.source.gathering import Gatherer, computes_names, declared_names, library_files
from notb.source.source import Files


class Project:
    """`strings` are the user's, such as the values of parameters: they may name data files."""

    def __init__(
        self, listed: FileList, disk: Disk, strings: Sequence[str] = (), named_headers: Iterable[str] = ()
    ) -> None:
        """`named_headers` are listed files, which an `include gets in place of any other of that name."""
        self._listed, self._disk = listed, disk
        self._strings = [*strings, *listed.defines.values()]
        self._library = library_files(listed.library_folders, listed.extensions, disk)
        self.folders = list(dict.fromkeys(listed.include_folders + listed.library_folders))
        gatherer = Gatherer(disk, self.folders, MAX_PROJECT_BYTES)
        gatherer.settled.update(named_headers)
        try:
            order = self._gather(gatherer)
        except Refusal as refusal:
            raise NotbError(f"the project cannot be read: {refusal.reason}") from None
        folders = list(dict.fromkeys(self.folders + [path.parent for path in order]))
        everything = [*folders, *(path.parent for path in gatherer.texts)]
        self.root = Path(os.path.commonpath(everything or [Path("/")])).parent
        self.paths = list(gatherer.texts)
        self.files = Files(
            texts=self._texts(gatherer),
            order=[self.name(path) for path in order],
            libraries=[self.name(path) for path in order if path not in listed.files],
            folders=[self.name(folder) for folder in folders],
            defines=listed.defines,
        )

    def name(self, path: Path) -> str:
        """From the folder that holds the whole project, so that it is the same wherever that lies."""
        return decode(os.fsencode(os.path.relpath(path, self.root)))

    def _texts(self, gatherer: Gatherer) -> dict[str, str]:
        texts = {self.name(path): text for path, text in gatherer.texts.items()}
        return texts | {name: gatherer.texts[path] for name, path in gatherer.absolute_names.items()}

    def _gather(self, gatherer: Gatherer) -> list[Path]:
        order = list(dict.fromkeys(self._listed.files + self._listed.libraries))
        for path in order:
            if "\0" in gatherer.add(path):
                raise NotbError(f"{path}: holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
        texts = list(gatherer.texts.values())
        self._declared = declared_names(texts) if self._library else set()
        order += gatherer.add_modules(texts, self._library, self._declared)
        self._computes_names = computes_names(gatherer.texts.values())
        if self._computes_names:
            gatherer.add_named_files(self._strings, self._listed.homes)
        return list(dict.fromkeys(order))

    def lend(self, own: Files) -> Files:
        """What else a candidate needs. Being untrusted, it gets only what lies in the project's folders."""
        if not self.folders:
            return Files()
        gatherer = Gatherer(self._disk, self.folders, 10 * MAX_BYTES, fences=self.folders)
        gatherer.settled.update(own.texts)
        texts = list(own.texts.values())
        for text in texts:
            gatherer.add_includes(text)
        declared = self._declared | declared_names(texts) if self._library else set()
        modules = gatherer.add_modules([*texts, *gatherer.texts.values()], self._library, declared)
        if self._computes_names or computes_names([*texts, *gatherer.texts.values()]):
            gatherer.add_named_files([*texts, *self._strings])
        order = [name for name in map(self.name, modules) if name not in self.files.order]
        found = {name: text for name, text in self._texts(gatherer).items() if name not in self.files.texts}
        return Files(texts=found, order=order, libraries=order)


def read_project(
    *,
    file_lists: Sequence[Path] = (),
    library: Sequence[Path] = (),
    include: Sequence[Path] = (),
    defines: Sequence[str] = (),
    strings: Sequence[str] = (),
    disk: Disk | None = None,
) -> Project:
    """What -F, a task's "library", -I and -D give. The last two come before what the lists say."""
    disk = disk or Disk()
    for folder in include:
        if not disk.is_folder(absolute(folder)):
            raise NotbError(f"there is no --include folder {folder}")
    listed = FileList(include_folders=[absolute(folder) for folder in include])
    for path in file_lists:
        read_file_list(path, disk, listed)
    for path in library:
        if is_file_list(path):
            read_file_list(path, disk, listed)
        elif disk.is_file(absolute(path)):
            listed.files.append(absolute(path))
        else:
            raise NotbError(f"there is no library file {path}")
    listed.defines.update(map(parse_define, defines))
    return Project(listed, disk, strings, [path.name for path in library])
