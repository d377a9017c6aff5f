"""Reading a display's HTML back."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """The tables' rows, the drawing's boxes, and every tag, attribute and text of an object's display."""

    def __init__(self, shown):
        super().__init__()
        self.html, self.text, self.tables, self.boxes = shown._repr_html_() or shown._html(), "", [], []
        self.tags, self.attributes, self._cells = set(), set(), None
        self.feed(self.html)
        self.rows = self.tables[0] if self.tables else []

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "tbody":
            self.tables.append([])
        elif tag == "g":
            self.boxes.append([])
        elif tag == "tr":
            self._row = []
        elif tag in ("td", "text"):
            self._cells = self._row if tag == "td" else self.boxes[-1]
            self._cells.append("")

    def handle_endtag(self, tag):
        if tag in ("td", "text"):
            self._cells = None
        elif tag == "tr" and self._row:
            self.tables[-1].append(self._row)

    def handle_data(self, data):
        self.text += data
        if self._cells is not None:
            self._cells[-1] += data
