"""The probes that a consult may use."""

from pathlib import Path

from curbside.config import Config
from curbside.errors import InputError
from curbside.probing.probe import SUFFIX, Probe

SHIPPED = Path(__file__).with_name("shipped")


class ProbeStore:
    def __init__(self, config: Config) -> None:
        self._settings, self.fitted = config.probes, config.home / "probes"
        self._loaded: dict[tuple[Path, int], Probe] = {}
        self.problems: list[str] = []
        if missing := [folder for folder in config.probes.folders if not folder.is_dir()]:
            raise InputError(f"{missing[0]}: is listed under probes.folders, and is not a folder.")

    def probes(self) -> list[Probe]:
        """The user's own first, newest first. A file that cannot be read is noted in `problems`."""
        folders = list(self._settings.folders)
        if self._settings.fitted:
            folders.append(self.fitted)
        if self._settings.shipped:
            folders.append(SHIPPED)
        loaded, problems = {}, []
        for folder in folders:
            files = [(path, path.stat().st_mtime_ns) for path in sorted(folder.glob(f"*{SUFFIX}"))]
            for key in files if folder == SHIPPED else sorted(files, key=lambda key: -key[1]):
                try:
                    loaded[key] = self._loaded.get(key) or Probe.load(key[0])
                except InputError as error:
                    problems.append(str(error))
        self._loaded, self.problems = loaded, problems
        return list(loaded.values())

    def ships(self, name: str) -> bool:
        return any(path.parent == SHIPPED and path.stem == name for path, _ in self._loaded)

    def remove(self, name: str) -> None:
        """Delete a probe that was fitted in this home, with the copy of its card."""
        path = next((path for path in self.fitted.glob(f"*{SUFFIX}") if path.stem == name), None)
        if path is None:
            raise InputError(f"No probe {name!r} was fitted in this home. `curbside probe list` shows the names.")
        path.unlink()
        path.with_suffix(".json").unlink(missing_ok=True)

    def get(self, name: str) -> Probe:
        """By its name, or by the path of its file."""
        if Path(name).is_file():
            return Probe.load(Path(name))
        if found := next((probe for probe in self.probes() if probe.card.name == name), None):
            return found
        raise InputError(f"There is no probe {name!r}. `curbside probe list` shows the names.")
