site_name: fastroc
site_dir: build/site
strict: true
use_directory_urls: false  # So that the pages also open from a folder, without a server.
theme:
  name: readthedocs
  navigation_depth: 3
hooks: [docs/hooks.py]  # Finds the pages, and orders them as the README does.
validation:
  links:
    anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      enable_inventory: false
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            extensions: [docs/hooks.py:Numpydoc]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_bases: false  # The bases are private.
            show_root_heading: true
            show_source: false
