"""The full run. It exits with 1 if a promise was broken, or if the planted fault went unseen."""

import argparse
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.records import column, figure, record
from deploy.local.stack import servers
from tests.stack.chaos import checker, failover
from tests.stack.chaos.scenario import FULL, PLANTED, Chaos
from tests.stack.replicated import KafkaCluster, redis_pair

FOLDER = Path("out/chaos")
RECOVERY_SECONDS, SHUTDOWN_SECONDS, FAILOVER_SECONDS = 15, 10, 60


def say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


def show(findings):
    for name, found in findings.items():
        print(f"  {name.replace('_', ' '):<22}{len(found) or 'none'}")
        for line in found[:3]:
            print(f"      {line}")


def report(outcome, figures):
    """Prints the findings, adds them to `figures`, and says whether all is well."""
    evidence = outcome.evidence
    told = Counter(e["type"] for events in checker.decisions(evidence).values() for e in events)
    print(
        f"\n{len(evidence.acknowledged):,} events acknowledged, {outcome.repeated:,} repeated,"
        f" {len(evidence.undecodable)} undecodable; {outcome.refusals} requests answered 503;"
        f" {told['offer.made']:,} offers and {told['booking.made']:,} bookings."
    )
    findings = checker.check(evidence) | {"mishaps": outcome.mishaps}
    show(findings)
    figures |= {
        "Events acknowledged": len(evidence.acknowledged),
        "Repeated": outcome.repeated,
        "Unreadable": len(evidence.undecodable),
        "Faults that the checker found": sum(map(len, findings.values())),
    }
    is_slow = False
    for title, times, limit in (
        ("Lists moved again after kill -9", outcome.recoveries, RECOVERY_SECONDS),
        ("Stopped after SIGTERM", outcome.shutdowns, SHUTDOWN_SECONDS),
        ("Lists moved again without the server", outcome.failovers, FAILOVER_SECONDS),
    ):
        if times:
            print(f"{title} (at most {limit} s):")
        for name, seconds in times.items():
            print(f"  {name:<22}{seconds:.1f} s{'  TOO SLOW' if seconds > limit else ''}")
            figures[f"{title}, s: {name}"] = figure(seconds, 1)
            is_slow |= seconds > limit
    return not is_slow and not any(findings.values())


def on_single_servers(options, figures):
    with servers(FOLDER) as (kafka, redis):
        is_sound = report(Chaos(FOLDER, kafka, redis).run(FULL, **options, say=say), figures)
        print("\nAgain, briefly, with a planted fault: consent saves before it publishes.")
        faulty = Chaos(FOLDER / "planted", kafka, redis, plant=True)
        findings = checker.check(faulty.run(PLANTED, events=400, lists=4, rate=50).evidence)
    show(findings)
    is_caught = any(findings.values())
    figures["Faults found with one planted"] = sum(map(len, findings.values()))
    print(f"The planted fault was {'caught' if is_caught else 'NOT CAUGHT'}.")
    return is_sound and is_caught


def on_replicated_servers(options, figures):
    with KafkaCluster(FOLDER) as kafka, redis_pair(FOLDER) as redis:
        chaos = failover.Failover(FOLDER, kafka, redis)
        return report(chaos.run(failover.FULL, **options, say=say), figures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stack.chaos", description=__doc__)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--lists", type=int, default=20)
    parser.add_argument("--rate", type=float, default=100, help="events a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--failover", action="store_true", help="fail replicated servers instead")
    options = vars(parser.parse_args())
    name, figures = "failover" if options.pop("failover") else "chaos", {}
    run = on_replicated_servers if name == "failover" else on_single_servers
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(FOLDER, ignore_errors=True)
    has_passed = run(options, figures)
    given = [word for word in sys.argv[1:] if word != "--failover"]
    record(name, f"make {name}", given, run=column(figures))
    print(f"\nThe run {'passed' if has_passed else 'FAILED'}; its logs are in {FOLDER}.")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
