"""Plans a cluster file with the Python package, writes the plan, and prints the seconds that this took."""

import sys
import time

import trimtab

start = time.perf_counter()
trimtab.load(sys.argv[1]).plan().save(sys.argv[2])
print(time.perf_counter() - start)
