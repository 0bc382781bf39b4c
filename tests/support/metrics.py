"""A list's series, as Prometheus would scrape them."""

from prometheus_client.parser import text_string_to_metric_families


def scrape(ward):
    """By the name without its prefix, then the other labels' values."""

    def key(sample):
        others = (value for label, value in sample.labels.items() if label != "list")
        return " ".join([sample.name.removeprefix("slotwise_"), *others])

    return {
        key(sample): sample.value
        for family in text_string_to_metric_families(ward.http.get("/metrics").text)
        for sample in family.samples
        if sample.labels.get("list") == ward.id
    }
