"""Shows how far a long job has got: a bar on a terminal, and otherwise a line for each tenth."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def tracking(
    console: Console, title: str, unit: str
) -> Iterator[Callable[[int], Callable[[int], None]]]:
    """Call what it gives with the total, and what that gives with how much is done."""
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:

        def begin(total: int) -> Callable[[int], None]:
            task = bar.add_task(title, total=total)

            def show(done: int) -> None:
                before = bar.tasks[task].completed
                bar.update(task, completed=done)
                if bar.disable and 10 * done // total > 10 * before // total:
                    console.print(f"{title}: {done} of {total} {unit}", highlight=False)

            return show

        yield begin
