"""Where the Snakefile, rules, scripts, presets and pins lie: inside an installed wheel, or at a checkout's top."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
