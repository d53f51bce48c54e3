"""Strong- and weak-scaling sweeps of programs, and of the cleave command's applications."""
