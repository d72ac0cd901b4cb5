"""`morphotex demo`."""

from fastimpl.app.commands.options import Backend, BackendOption, Format, FormatOption, JobsOption
from fastimpl.app.commands.output import print_rows, tell
from fastimpl.app.commands.running import running


def command(
    output: FormatOption = Format.table, backend: BackendOption = Backend.fast, jobs: JobsOption = None
) -> None:
    """Try each job on built-in pictures."""
    with running(jobs):
        from fastimpl.app.demo import JOBS

        rows = []
        for name, (story, job) in JOBS.items():
            tell(story)
            rows += [{"job": name, **answer._asdict()} for answer in job(backend.value)]
        print_rows(rows, output)
        tell("Each job is a command for your own pictures: try `morphotex classify --help`.")
