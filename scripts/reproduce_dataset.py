"""For maintainers: run every job of a method on one dataset again, and mark those results."""

import sys
from pathlib import Path

from repcause.running.exchange import FAIL
from repcause.storing.folder import OutputFolder
from repcause.submitting.audit import Audit
from repcause.tracks.track import TIMEOUT_SECONDS
from repcause_datasets.errors import RepcauseError

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: python scripts/reproduce_dataset.py NAME DATASET")
    name, dataset = sys.argv[1:]
    try:
        audit = Audit(name, {}, OutputFolder(Path("leaderboard")), TIMEOUT_SECONDS)
        findings = list(audit.findings(reproduce=True, dataset=dataset))
    except RepcauseError as error:
        sys.exit(f"Error: {error}")
    print(*findings, sep="\n")
    sys.exit(any(finding.verdict == FAIL for finding in findings))
