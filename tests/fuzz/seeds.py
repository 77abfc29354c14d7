"""Writes starting inputs for one fuzz target. Usage: seeds.py TARGET FOLDER

Each *_seeds.py beside this file has SEEDS, which maps a target to a function that yields its inputs.
"""

import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "cli"))

makers = {}
for module in HERE.glob("*_seeds.py"):
    makers.update(importlib.import_module(module.stem).SEEDS)

folder = Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(makers[sys.argv[1]]()):
    (folder / f"seed-{number}").write_bytes(seed)
