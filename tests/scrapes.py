"""Reading /metrics with Prometheus's own parser."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    """Names are given without `blazarlite_`."""

    def __init__(self, text):
        families = list(text_string_to_metric_families(text))
        assert len({family.name for family in families}) == len(families)
        self.samples = [sample for family in families for sample in family.samples]

    def _chosen(self, name, labels):
        named = [each for each in self.samples if each.name == f"blazarlite_{name}"]
        assert named, name
        return [each for each in named if each.labels.items() >= labels.items()]

    def total(self, name, **labels):
        return sum(each.value for each in self._chosen(name, labels))

    def by(self, name, *keys, **labels):
        """The values that are not 0, by these labels' values joined with spaces."""
        chosen = [each for each in self._chosen(name, labels) if each.value]
        return {" ".join(each.labels[key] for key in keys): each.value for each in chosen}
