"""Every paper's recipe is served by the one worker, each as a stream of its own."""

import json

from models.classifier import Classifier
from scripts.deployment import Deployment
from tests.support.toy_papers import RECIPES, news, read


def test_one_worker_routes_with_every_papers_recipe(bootstrap, toy_paper, tmp_path):
    sent = {row["id"]: json.dumps(row).encode() for row in news(30, seed=1)}
    with Deployment(bootstrap, tmp_path, toy_paper(RECIPES[0])) as city:
        for name in RECIPES:
            routes = {label: f"{topic}.{name}" for label, topic in city.settings["routes"].items()}
            own = {"topic": f"{city.prefix}.{name}", "model": str(toy_paper(name)), "routes": routes}
            city.table["streams"][name] = own
        city.create()
        city.send([(None, b'{"id": "no-pages", "text": "bus"}')], "stacktext")
        for name in RECIPES:
            city.send(sent.items(), name)
        city.start_worker()

        for name in RECIPES:
            city.wait_until_drained(name)
            found = city.audit(sent, name)
            decisions = Classifier.open(toy_paper(name)).decide(read(map(json.loads, sent.values())))
            assert found.labels == {id: decision.label for id, decision in zip(sent, decisions, strict=True)}
            assert found.causes == ({"no-pages": "no_attribute"} if name == "stacktext" else {})
