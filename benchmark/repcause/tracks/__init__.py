"""The tracks, one module each."""

from repcause.tracks.consistency import Consistency
from repcause.tracks.lofo import LeaveOneOut
from repcause.tracks.pairs import Pairs
from repcause.tracks.samples import Samples
from repcause.tracks.track import Track

# In the order of the leaderboard.
TRACKS: list[Track] = [LeaveOneOut(), Samples(), Consistency(), Pairs()]


def track_for(kind: str) -> Track | None:
    """The one that takes this kind of dataset."""
    return next((track for track in TRACKS if track.kind == kind), None)
