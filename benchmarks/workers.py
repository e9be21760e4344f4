"""Time a whole run on one worker and on two, and check that both store the same tables and verdicts.

The arguments are those of `theorycheck run`. With `--profile full` it takes about an hour.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def timed_run(jobs):
    """The seconds taken, and the files that must not depend on the workers."""
    with TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("theorycheck"), "run", *sys.argv[1:], "--jobs", str(jobs)]
        start = time.perf_counter()
        subprocess.run([*command, "--out", folder], stdout=subprocess.DEVNULL, check=False)
        seconds, out = time.perf_counter() - start, Path(folder)
        files = [out / "verdicts.json", *out.glob("results/*/*.csv")]
        return seconds, {path.relative_to(out): path.read_bytes() for path in files}


if __name__ == "__main__":
    (two, files), (one, files_alone) = timed_run(2), timed_run(1)
    assert files == files_alone
    print(f"one worker {one:.0f} s, two {two:.0f} s: {one / two:.2f}x; {len(files)} files identical")
