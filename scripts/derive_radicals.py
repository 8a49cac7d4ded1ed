"""Derives models/text/data/radicals.txt from Unicode's Unihan database.

apt-get install unicode-data
python scripts/derive_radicals.py /usr/share/unicode > models/text/data/radicals.txt
"""

import bz2
import re
import sys
from collections import defaultdict
from pathlib import Path

HEADER = """\
# A radical, then the characters of the Basic Multilingual Plane that are filed under it.
# Modified from Unicode {version}: kRSUnicode in Unihan_IRGSources.txt, and CJKRadicals.txt.
# © Unicode, Inc. See UNICODE-LICENSE.txt. Written by scripts/derive_radicals.py."""


def main(folder: Path) -> None:
    index = (folder / "CJKRadicals.txt").read_text(encoding="utf-8")
    # An apostrophe marks a simplified form: 184 is 食 and 184' is 饣.
    radicals = {
        number: chr(int(point, 16)) for number, point in re.findall(r"^(\d+'*);.*; (\w+)$", index, re.M)
    }
    sources = bz2.decompress((folder / "Unihan_IRGSources.txt.bz2").read_bytes()).decode()
    filed: dict[str, str] = defaultdict(str)
    for point, number in re.findall(r"^U\+(\w{4})\tkRSUnicode\t(\d+'*)\.", sources, re.M):
        filed[number] += chr(int(point, 16))
    print(HEADER.format(version=re.findall(r"CJKRadicals-([\d.]+)\.txt", index)[0]))
    for number, radical in radicals.items():
        if number in filed:
            print(radical, filed[number])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
