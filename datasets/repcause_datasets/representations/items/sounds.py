"""A sound in memory, and how one is read from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from repcause_datasets.errors import DamagedData, InvalidInput
from repcause_datasets.tasks import Array

MAX_SECONDS = 30
OTHER_FORMATS = (".m4a", ".aac", ".mp4", ".wma", ".webm", ".amr")  # libsndfile reads none of them
FORMATS = "WAV, FLAC, OGG, Opus, MP3 or AIFF"


@dataclass(frozen=True, eq=False)
class Sound:
    """One channel of samples from −1 to 1, and how many make a second."""

    samples: Array
    rate: int

    def resampled(self, rate: int) -> Array:
        from scipy.signal import resample_poly

        return resample_poly(self.samples, rate, self.rate)


def refuse_other_formats(paths: Sequence[Path]) -> None:
    if others := [path for path in paths if path.suffix.lower() in OTHER_FORMATS]:
        raise InvalidInput(
            f"{others[0]} cannot be read, nor can any {others[0].suffix} file "
            f"({len(others):,} such sounds in all). Convert them to {FORMATS}."
        )


def read_sound(path: Path) -> Sound:
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            if (seconds := file.frames / file.samplerate) > MAX_SECONDS:
                raise DamagedData(f"{path} lasts {seconds:.1f} s; the limit is {MAX_SECONDS} s.")
            channels = file.read(dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise DamagedData(f"{path} is not a readable sound: {error} Use {FORMATS}.") from error
    if not channels.size or not np.isfinite(channels).all():
        raise DamagedData(f"{path} holds no samples, or some that are no numbers.")
    return Sound(channels.mean(axis=1), file.samplerate)
