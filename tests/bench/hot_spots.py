"""Shows which of the kernel's functions a sample's instructions go to, after `make bench`.

Usage: python3 tests/bench/hot_spots.py build/bench/{fp,tables,python,python_c}.json
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


def main(path):
    counted = json.loads(path.read_text())
    addresses = "".join(f"{address:x}\n" for address, *_ in counted["by_address"])
    lines = subprocess.run(["addr2line", "-f", "-e", path.parents[1] / "kernel.elf"], check=True,
                           input=addresses, text=True, capture_output=True).stdout.splitlines()
    for column, title in (1, "On the program's CPU"), (2, "On the service CPU"):
        by_function = Counter()
        for function, counts in zip(lines[::2], counted["by_address"]):
            by_function[function] += counts[column] / counted["samples"]
        print(title)
        for function, count in by_function.most_common():
            if count >= 0.5:
                print(f"{count:7.1f}  {function}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
