"""What MkDocs needs to build the manual from pages that are written to be read in the repository.

The site mirrors the repository's paths, so the README is its front page and no link is rewritten.
"""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"


def _linked(text, folder):
    """Return the files that some Markdown links to. The strict build reports missing ones."""
    paths = ((folder / link).resolve() for link in re.findall(r"\]\(([\w./-]+)[#)]", text))
    return [path for path in paths if path.is_file()]


def _pages():
    """Return the README, the pages in the order of its tables, and then all others."""
    rows = "".join(re.findall(r"(?m)^\|.*", README.read_text("utf-8")))
    others = sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("*.md")])
    paths = dict.fromkeys([README, *_linked(rows, ROOT), *others])
    return [path for path in paths if path.suffix == ".md"]


def _name(path):
    return path.relative_to(ROOT).as_posix()


def on_config(config):
    """List every page in the navigation."""
    config.nav = [{"Overview": _name(README)}, *map(_name, _pages()[1:])]


def on_files(files, config):
    """Replace the files of docs/ by the pages and all that they link to, wherever that lies."""
    pages = _pages()
    linked = [path for page in pages for path in _linked(page.read_text("utf-8"), page.parent)]
    place = str(ROOT), config.site_dir, config.use_directory_urls
    own = [
        File(_name(path), *place, inclusion=InclusionLevel.INCLUDED) for path in {*pages, *linked}
    ]
    return Files([*own, *(file for file in files if file.src_dir != config.docs_dir)])


def on_post_page(html, **_):
    """Drop the tooltips that give the private module in which a type is defined."""
    return re.sub(r' title="[^"]*\bfastroc(\.\w+)*\._[^"]*"', "", html)


class Numpydoc(griffe.Extension):
    """Mend the parts of numpydoc that Griffe, which reads the docstrings, would get wrong."""

    def on_function_instance(self, *, func, **_):
        """Forget annotations: parameters that share a line would all show that of the first."""
        for parameter in func.parameters:
            parameter.annotation = None

    def on_instance(self, *, obj, **_):
        """Rewrite an object's docstring."""
        if obj.docstring:
            # Griffe takes the first of {"a", "b"} for the default, even where there is none.
            text = re.sub(r"(?m)^([\w, ]+ : )\{(.*)\}", r"\1one of \2", obj.docstring.value)
            text = re.sub(r"(\[\w+\])_", r"\1", text)
            section = r"(?ms)^((?:See Also|References)\n-+\n)(.*?)(?=^\w[\w ]*\n-{3,}$|\Z)"
            obj.docstring.value = re.sub(section, _as_list, text)


def _as_list(section):
    """Return See Also or References as a list, since Markdown would run the entries together."""
    heading, entries = section.groups()
    if heading.startswith("See Also"):
        return heading + re.sub(r"(?m)^(\w[\w., ]*?)( :|$)", r"- `\1`\2", entries)
    return heading + re.sub(r"(?m)^\.\. \[(\w+)\]", r"- \\[\1\\]", entries)
