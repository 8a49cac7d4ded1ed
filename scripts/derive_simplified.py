"""Derives models/text/data/simplified.txt from Unicode's Unihan database.

apt-get install unicode-data
python scripts/derive_simplified.py /usr/share/unicode > models/text/data/simplified.txt
"""

import bz2
import re
import sys
from pathlib import Path

HEADER = """\
# Pairs of a traditional character and its simplified form. One that is standard in both scripts is left out.
# Modified from Unicode {version}: Unihan's kSimplifiedVariant and kTGH.
# © Unicode, Inc. See UNICODE-LICENSE.txt. Written by scripts/derive_simplified.py."""
PAIRS_PER_LINE = 30


def main(folder: Path) -> None:
    variants, mappings = (
        bz2.decompress((folder / f"Unihan_{name}.txt.bz2").read_bytes()).decode()
        for name in ("Variants", "OtherMappings")
    )
    standard = set(re.findall(r"^U\+(\w{4})\tkTGH\t", mappings, re.M))
    pairs = []
    for point, forms in re.findall(r"^U\+(\w{4})\tkSimplifiedVariant\t(.+)$", variants, re.M):
        simplified = [form for form in re.findall(r"U\+(\w+)", forms) if form in standard]
        if simplified and point not in standard:
            pairs.append(chr(int(point, 16)) + chr(int(simplified[0], 16)))
    print(HEADER.format(version=re.findall(r"Unicode version: ([\d.]+)", variants, re.I)[0]))
    for start in range(0, len(pairs), PAIRS_PER_LINE):
        print(*pairs[start : start + PAIRS_PER_LINE])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
