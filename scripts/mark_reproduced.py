"""For the reproduce workflow: mark the method NAME, once another job has run all of it again.

It runs none of the method's code, so it may hold the right to write.
"""

import sys
from pathlib import Path

from repcause.board.collect import collect
from repcause.board.status import mark_reproduced
from repcause.storing.folder import OutputFolder

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python scripts/mark_reproduced.py NAME")
    name, out = sys.argv[1], OutputFolder(Path("leaderboard"))
    mark_reproduced(out, name, collect(out).records[name])
