"""Read a report as a person would, and its claims as a program would."""

import json

from bs4 import BeautifulSoup

HOLDS, DOES_NOT_HOLD, CANNOT_TELL = "holds", "does not hold", "cannot tell"


class Page:
    def __init__(self, path):
        self.path = path
        self.html = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        for code in self.html.select("details.code, .highlight"):
            code.decompose()
        self.text = " ".join(self.html.main.get_text().split())
        self.verdicts = [verdict.get_text().lower() for verdict in self.html.select(".verdict")]
        self.figures = self.html.select("figure img")
        printed = [output.get_text() for output in self.html.select("pre.output")]
        meant = ("Passed:", "Inconclusive:", "Failed:", "Not settled:", "Lasting steps:", "# ")
        self.stray_output = [words for words in printed if not words.startswith(meant)]

    @property
    def claims(self):
        return json.loads(self.path.with_suffix(".json").read_text(encoding="utf-8"))["claims"]

    def lacks(self, *phrases):
        return [phrase for phrase in phrases if phrase not in self.text]
