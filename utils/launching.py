"""What the launchers share: Kaldi's command line, the form of a log, and progress messages."""

import os
import sys
import time
from pathlib import Path

from resources import JOB_RANGE, OptionError, Options, take_options


class Launch:
    """`[OPTION]... [JOB=1:N] LOG COMMAND...`, with options on either side of the range."""

    def __init__(self, words: list[str]) -> None:
        self.options: Options = {}
        self.index, self.jobs = "", range(1, 2)
        try:
            words = take_options(words, self.options)
            if len(words) > 2 and (span := JOB_RANGE.fullmatch(words[0])):
                self.index, self.jobs = span[1], range(int(span[2]), int(span[3] or span[2]) + 1)
                words = take_options(words[1:], self.options)
        except OptionError as error:
            refuse(str(error))
        if len(words) < 2:
            refuse("expected [OPTION]... [JOB=1:N] LOG COMMAND...; see --help")
        if not self.jobs or self.jobs[0] < 1:
            refuse(f"{self.index}=FIRST:LAST needs 1 <= FIRST <= LAST")
        self.log_pattern, *self.words = words
        if len(self.jobs) > 1 and self.index not in self.log_pattern:
            refuse(f"the jobs would share the log {self.log_pattern}; put {self.index} in its name")
        self.threads = int(self.options.pop("num-threads", None) or 1)
        self.gpus = int(self.options.pop("gpu", None) or 0)
        self.most_running = int(self.options.pop("max-jobs-run", None) or len(self.jobs))
        self.started = self._reported = time.monotonic()

    def _for_job(self, text: str, job: int) -> str:
        return text.replace(self.index, str(job)) if self.index else text

    def log(self, job: int) -> Path:
        return Path(self._for_job(self.log_pattern, job))

    def command(self, job: int) -> str:
        """As in Kaldi, a word without spaces is shell syntax, so that `\\|` is a pipe; other words are quoted."""
        quoted = (w if w.split() == [w] else f"'{w}'" if '"' in w else f'"{w}"' for w in self.words)
        return self._for_job(" ".join(quoted), job)

    def show_progress(self, finished: int, running: int, note: str = "") -> None:
        """Print a line, with the latest output of the job `running`, when the last one has grown old."""
        now = time.monotonic()
        if now - self._reported < max(10, (now - self.started) / 10):
            return
        self._reported = now
        latest = last_line(self.log(running))
        note = note if latest.startswith("#") else latest[:100] or note
        name = Path(self.log_pattern).name.split(".")[0]
        state = f"{finished} of {len(self.jobs)} jobs done after {now - self.started:.0f} s"
        print(f"  {name}: {state}{note and f' ({note})'}", file=sys.stderr, flush=True)

    def exit(self, failed: list[int]) -> None:
        if failed:
            refuse(f"{len(failed)} of {len(self.jobs)} jobs failed; see {self.log(min(failed))}")


def refuse(message: str) -> None:
    sys.exit(f"{Path(sys.argv[0]).name}: {message}")


def end_log(log: Path, code: int, seconds: float) -> None:
    with log.open("a") as stream:
        gap = "" if last_bytes(log).endswith(b"\n") else "\n"
        stream.write(f"{gap}# Ended (code {code}) at {time.ctime()}, elapsed time {seconds:.0f} seconds\n")


def last_bytes(log: Path) -> bytes:
    if not log.exists():
        return b""
    with log.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 1000))
        return stream.read()


def last_line(log: Path) -> str:
    return "".join(last_bytes(log).decode(errors="replace").strip().splitlines()[-1:])
