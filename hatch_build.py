"""Puts the shipped studies inside the wheel, without any results that were left beside them."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipStudies(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            return
        for path in Path(self.root, "studies").rglob("*"):
            inside = path.relative_to(self.root)
            if path.is_file() and not any(part.endswith((".out", "__pycache__")) for part in inside.parts[:-1]):
                build_data["force_include"][str(path)] = f"hvf/{inside.as_posix()}"
