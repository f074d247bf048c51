"""Imports modules from the files that kx packed with a script."""

import posixpath
import sys
from collections.abc import Sequence
from importlib.machinery import FrozenImporter, ModuleSpec
from types import ModuleType


class Project:
    """The finder and loader of the project's modules."""

    def __init__(self, files: dict[str, str], paths: list[str]) -> None:
        self.files, self.paths = files, paths

    def install(self) -> None:
        # As in any Python, a module beside the script hides one of the standard library that is not yet imported.
        sys.meta_path.insert(sys.meta_path.index(FrozenImporter), self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        folders = []
        for folder in self.paths if path is None else path:
            stem = posixpath.normpath(posixpath.join(folder, name.rpartition(".")[2]))
            if stem + "/__init__.py" in self.files:
                return self.spec(name, stem + "/__init__.py", [stem])
            if stem + ".py" in self.files:
                return self.spec(name, stem + ".py", None)
            if any(file.startswith(stem + "/") for file in self.files):
                folders.append(stem)
        # A folder with no __init__.py is a package too, but it hides nothing.
        return self.spec(name, None, folders) if folders and not FrozenImporter.find_spec(name) else None

    def spec(self, name: str, file: str | None, folders: list[str] | None) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=file)  # type: ignore[arg-type]  # Loader would import much more
        spec.submodule_search_locations, spec.has_location = folders, file is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (file := module.__spec__.origin):
            exec(compile(self.files[file], file, "exec", dont_inherit=True), module.__dict__)
