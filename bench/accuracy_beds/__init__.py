"""The beds in which `./dev bench accuracy` plants faults, and how it scores what `check` finds there."""
