"""MkDocs' hooks. The site has the repository's layout, so that a link works in both."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from manual import reference

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("*.md", "LICENSE", "docs/**/*.*", "examples/*.py", "notebooks/*.ipynb")


def _sections() -> dict[str, list[dict[str, str]]]:
    """The README's table of pages, in which a bold row starts a section."""
    sections: dict[str, list[dict[str, str]]] = {}
    rows = r"^\| (?:\*\*(.+?)\*\*|\[(.+?)\]\((\S+\.md)\))"
    for section, title, path in re.findall(rows, (ROOT / "README.md").read_text("utf-8"), re.MULTILINE):
        if section:
            pages = sections[section] = []
        else:
            pages.append({title: path})
    return sections


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files(each for each in files if each.src_dir != config.docs_dir)  # the theme's
    for path in sorted(path for pattern in SOURCES for path in ROOT.glob(pattern)):
        site.append(File(str(path.relative_to(ROOT)), str(ROOT), config.site_dir, config.use_directory_urls))
    config.nav = [{"Home": "README.md"}, *({title: pages} for title, pages in _sections().items())]
    generated = []
    for title, pages in (("API", reference.api_pages()), ("Operators", reference.operator_pages())):
        paths = {name: f"reference/{title.lower()}/{name}.md" for name in pages}
        for name, path in paths.items():
            site.append(File.generated(config, path, content=pages[name]))
        generated.append({title: [{name: path} for name, path in paths.items()]})
    config.nav.append({"Reference": generated})
    return site
