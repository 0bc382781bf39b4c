"""The full run. It exits with 1 if a promise was broken, or if the planted fault went unseen."""

import argparse
import resource
import shutil
import signal
import sys
import time
from pathlib import Path

from benchmarks.records import column, figure, record
from deploy.local.servers import Kafka
from slotwise.runtime.interpreter import tune
from tests.stack.chaos import checker, failover
from tests.stack.chaos.scenario import FULL, PLANTED, Chaos
from tests.stack.replicated import KafkaCluster, redis_pair

FOLDER = Path("out/chaos")
RECOVERY_SECONDS, SHUTDOWN_SECONDS, FAILOVER_SECONDS = 15, 10, 60


def say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


def show(found, *, refold=True):
    for name in (*checker.CHECKS, "mishaps"):
        if name == "unlike_a_fresh_fold" and not refold:
            continue
        print(f"  {name.replace('_', ' '):<22}{found.counts[name] or 'none'}")
        for line in found.examples.get(name, ()):
            print(f"      {line}")


def report(outcome, figures, *, is_paced, refold):
    """Prints the findings, adds them to `figures`, and says whether all is well."""
    evidence, began = outcome.evidence, time.process_time()
    say("check the log")
    found, events = checker.check(evidence, refold=refold), len(evidence.acknowledged)
    for mishap in outcome.mishaps:
        found.add("mishaps", mishap)
    measured = {
        "Events acknowledged": events,
        "Of those, applied": found.applied.total(),
        "Repeated": outcome.repeated,
        "Unreadable": len(evidence.undecodable),
        "Offers": found.told["offer.made"],
        "Bookings": found.told["booking.made"],
        "Keys that Redis evicted": outcome.evicted_keys or None,
        "Faults that the checker found": found.counts.total(),
        "CPU seconds per 1,000 events: all processes, after the last fault": figure(
            1000 * outcome.cpu_seconds_per_event, 1
        ),
        "CPU seconds per 1,000 events: the checker": figure(
            1000 * (time.process_time() - began) / events, 1
        ),
        "Peak memory of the senders and the checker, MB": figure(
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        ),
    }
    figures |= {name: value for name, value in measured.items() if value is not None}
    print("", *(f"{name}: {value:,}" for name, value in figures.items()), sep="\n")
    print(f"Requests answered 503: {outcome.refusals:,}")
    print("Applied:", ", ".join(f"{n:,} {kind}" for kind, n in sorted(found.applied.items())))
    show(found, refold=refold)
    is_slow = False
    for title, times, limit in (
        ("Lists moved again after kill -9", outcome.recoveries, RECOVERY_SECONDS),
        ("Stopped after SIGTERM", outcome.shutdowns, SHUTDOWN_SECONDS),
        ("Lists moved again without the server", outcome.failovers, FAILOVER_SECONDS),
    ):
        if times:
            print(f"{title} (at most {limit} s, with a steady rate):")
        for name, seconds in times.items():
            is_over = is_paced and seconds > limit
            print(f"  {name:<22}{seconds:.1f} s{'  TOO SLOW' if is_over else ''}")
            figures[f"{title}, s: {name}"] = figure(seconds, 1)
            is_slow |= is_over
    return not is_slow and not found.counts


def _run(kind, kafka, redis, faults, options, figures):
    # A snapshot copies all the state, so a long run takes only a few more than a short one.
    chaos = kind(FOLDER, kafka, redis, snapshot_seconds=max(20, options["events"] // 2000))
    refold = options.pop("refold")
    outcome = chaos.run(faults, **options, say=say)
    return report(outcome, figures, is_paced=bool(options["rate"]), refold=refold)


def on_one_broker(options, figures):
    with Kafka(FOLDER) as kafka, redis_pair(FOLDER) as redis:
        is_sound = _run(Chaos, kafka, redis, FULL, options, figures)
        print("\nAgain, briefly, with a planted fault: consent saves before it publishes.")
        faulty = Chaos(FOLDER / "planted", kafka, redis, plant=True)
        found = checker.check(faulty.run(PLANTED, events=400, lists=4, rate=50).evidence)
    show(found)
    figures["Faults found with one planted"] = found.counts.total()
    print(f"The planted fault was {'caught' if found.counts else 'NOT CAUGHT'}.")
    return is_sound and bool(found.counts)


def on_three_brokers(options, figures):
    with KafkaCluster(FOLDER) as kafka, redis_pair(FOLDER) as redis:
        return _run(failover.Failover, kafka, redis, failover.FULL, options, figures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stack.chaos", description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--lists", type=int, default=20)
    parser.add_argument(
        "--rate", type=float, default=100, help="events a second, or 0 for as many as are taken"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--failover", action="store_true", help="fail replicated servers instead")
    parser.add_argument(
        "--no-refold",
        dest="refold",
        action="store_false",
        help="skip the comparison with a fresh fold, which is most of the checker's time",
    )
    options = vars(parser.parse_args())
    name, figures = "failover" if options.pop("failover") else "chaos", {}
    run = on_three_brokers if name == "failover" else on_one_broker
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tune()
    shutil.rmtree(FOLDER, ignore_errors=True)
    has_passed = run(options, figures)
    given = " ".join(word for word in sys.argv[1:] if word != "--failover")
    record(name, f"make {name}", [f'OPTIONS="{given}"'] if given else [], run=column(figures))
    print(f"\nThe run {'passed' if has_passed else 'FAILED'}; its logs are in {FOLDER}.")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
