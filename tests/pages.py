"""Read a report as a person would."""

from bs4 import BeautifulSoup


class Page:
    def __init__(self, path):
        self.html = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        for code in self.html.select("details.code, .excerpt"):
            code.decompose()
        self.text = " ".join(self.html.main.get_text().split())
        self.verdicts = [verdict.get_text().lower() for verdict in self.html.select(".verdict")]
        self.figures = self.html.select("figure img")
        self.stray_output = [output.get_text() for output in self.html.select("pre.output")]

    def lacks(self, *phrases):
        return [phrase for phrase in phrases if phrase not in self.text]
